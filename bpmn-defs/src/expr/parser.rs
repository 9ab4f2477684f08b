//! Text to a syntax tree, refusing whatever could never be evaluated.

use super::error::Evaluated;
use super::functions::Function;
use super::host::Host;
use super::lexer::{Kind, Token};
use super::limits::{MAX_DEPTH, MAX_SOURCE_BYTES, MAX_TOKENS};
use super::methods::without_now;
use super::number::{Number, type_of_text};
use super::operators::Operator;
use super::syntax::{Expr, Step};
use super::{ParseError, Value};
use crate::fault::quote;

const SIMPLIFY: &str = "Split it up, or move the logic into a script or a job handler.";

type Parsed<T = Expr> = Result<T, ParseError>;

pub(super) fn parse(source: &str) -> Parsed {
    if source.len() > MAX_SOURCE_BYTES && next_opening(source, 0).is_some() {
        return Err(ParseError::new(
            0,
            format!("the expression is longer than {MAX_SOURCE_BYTES} bytes"),
            SIMPLIFY,
        ));
    }
    let mut parser =
        Parser { source, token: Token { kind: Kind::End, text: "", offset: 0 }, depth: 0, tokens: 0 };
    let (mut parts, mut text, mut from) = (Vec::new(), String::new(), 0);
    while let Some(opening) = next_opening(source, from) {
        if let Some(before) = source[from..opening].strip_suffix('\\') {
            text.extend([before, &source[opening..opening + 2]]);
            from = opening + 2;
            continue;
        }
        text.push_str(&source[from..opening]);
        parts.extend((!text.is_empty()).then(|| Expr::Text(std::mem::take(&mut text))));
        parts.push(parser.braced(opening + 2)?);
        from = parser.token.end();
    }
    text.push_str(&source[from..]);
    if !text.is_empty() || parts.is_empty() {
        parts.push(Expr::Text(text));
    }
    Ok(if parts.len() == 1 { parts.remove(0) } else { Expr::Template(parts) })
}

fn next_opening(source: &str, from: usize) -> Option<usize> {
    source.as_bytes()[from..]
        .windows(2)
        .position(|pair| matches!(pair, b"${" | b"#{"))
        .map(|place| from + place)
}

struct Parser<'a> {
    source: &'a str,
    token: Token<'a>,
    depth: usize,
    tokens: usize,
}

impl<'a> Parser<'a> {
    /// Stops on the closing brace, because text follows it, not tokens.
    fn braced(&mut self, from: usize) -> Parsed {
        self.token = Token::at(self.source, from)?;
        let (first, mut rest) = (self.expression()?, Vec::new());
        while self.take(";")? && self.token.text != "}" {
            rest.push((Operator::Then, self.expression()?));
        }
        if self.token.text != "}" {
            return Err(self.unexpected("an operator or `}`"));
        }
        Ok(chain(first, rest))
    }

    fn expression(&mut self) -> Parsed {
        let (mut arms, mut last) = (Vec::new(), self.binary(0)?);
        while self.take("?")? {
            arms.push((last, self.nested(Self::expression)?));
            self.expect(":")?;
            last = self.binary(0)?;
        }
        Ok(if arms.is_empty() { last } else { Expr::Choice(arms, last.into()) })
    }

    /// Operands joined by operators that bind tighter than `above`.
    fn binary(&mut self, above: u8) -> Parsed {
        let (mut first, mut rest) = (self.unary()?, Vec::new());
        while let Some((operator, precedence)) =
            Operator::spelled(self.token.text).filter(|found| found.1 > above)
        {
            let offset = self.advance()?.offset;
            let mut right = self.nested(|parser| parser.binary(precedence))?;
            match operator {
                Operator::Equal | Operator::NotEqual if rest.is_empty() && is_null(&right) => {
                    first = optional(first)
                }
                Operator::Equal | Operator::NotEqual if rest.is_empty() && is_null(&first) => {
                    right = optional(right)
                }
                Operator::Plus if is_prose(&right) || (rest.is_empty() && is_prose(&first)) => {
                    let remedy =
                        "Join text with `+=` or `concat`, or write a template such as `Dear ${name}`.";
                    return Err(ParseError::new(
                        offset,
                        "`+` adds numbers, and this text is not one",
                        remedy,
                    ));
                }
                _ => {}
            }
            rest.push((operator, right));
        }
        Ok(chain(first, rest))
    }

    fn unary(&mut self) -> Parsed {
        let wrap: fn(Expr) -> Expr = match self.token.text {
            "!" | "not" => |operand| Expr::Not(operand.into()),
            "-" => |operand| Expr::Negative(operand.into()),
            "empty" => |operand| Expr::Empty(optional(operand).into()),
            _ => return self.path(),
        };
        self.advance()?;
        self.nested(Self::unary).map(wrap)
    }

    fn path(&mut self) -> Parsed {
        let offset = self.token.offset;
        let (mut base, mut steps) = (self.primary()?, Vec::new());
        while let Some(step) = self.step()? {
            steps.push(step);
        }
        Host::simplify(&mut base, &mut steps);
        // Where there is no task, `task` may be a variable with members of its own.
        if base.as_name() == Some("execution") {
            Host::Execution.check(&steps).map_err(|message| {
                ParseError::new(offset, message, "Use a variable, or move the logic into a job handler.")
            })?;
        }
        Ok(if steps.is_empty() { base } else { Expr::Path(base.into(), steps) })
    }

    fn step(&mut self) -> Parsed<Option<Step>> {
        let offset = self.token.offset;
        let key = if self.take("[")? {
            let key = self.nested(Self::expression)?;
            self.expect("]")?;
            key
        } else if self.take(".")? {
            if self.token.kind != Kind::Word {
                return Err(self.unexpected("a name"));
            }
            let name = self.advance()?.text;
            constant(offset, Value::from_text(name))?
        } else {
            return Ok(None);
        };
        let Some(method) = key.as_text().filter(|_| self.token.text == "(") else {
            return Ok(Some(Step::Member(key)));
        };
        self.advance()?;
        let arguments = self.separated(")", Self::expression)?;
        Ok(Some(match without_now(method) {
            Some(method) => Step::Call(method.into(), vec![Expr::Function(Function::Now, Vec::new())]),
            None => Step::Call(method.into(), arguments),
        }))
    }

    fn primary(&mut self) -> Parsed {
        let Token { kind, text, offset } = self.token;
        let is_name = kind == Kind::Word && Operator::spelled(text).is_none();
        if !is_name && !matches!(kind, Kind::Number | Kind::Quoted) && !matches!(text, "(" | "[" | "{") {
            return Err(self.unexpected("a value"));
        }
        let token = self.advance()?;
        match (kind, text) {
            (Kind::Number, _) => {
                constant(offset, Number::parse(text).map(|number| number.typed(type_of_text(text))))
            }
            (Kind::Quoted, _) => constant(offset, Value::from_text(&token.unquoted())),
            (_, "null") => Ok(Expr::Constant(Value::NULL)),
            (_, "true" | "false") => Ok(Expr::Constant((text == "true").into())),
            (_, "(") => {
                let inner = self.nested(Self::expression)?;
                self.expect(")").map(|()| inner)
            }
            (_, "[") => self.separated("]", Self::expression).map(Expr::List),
            (_, "{") => self.separated("}", Self::entry).map(Expr::Map),
            _ => self.named(token),
        }
    }

    fn entry(&mut self) -> Parsed<(Expr, Expr)> {
        let key = self.expression()?;
        self.expect(":")?;
        Ok((key, self.expression()?))
    }

    /// A variable, or a call such as `now()`, `vars:get(x)` or `Math.abs(x)`.
    fn named(&mut self, word: Token) -> Parsed {
        let mut name = word.text.to_owned();
        if Function::is_namespace(word.text, self.token.text) {
            let local = Token::at(self.source, self.token.end())?;
            if local.kind == Kind::Word && Token::at(self.source, local.end())?.text == "(" {
                name.extend([self.advance()?.text, self.advance()?.text]);
            }
        }
        if !self.take("(")? {
            return Ok(Expr::Name(name));
        }
        let arguments = self.separated(")", Self::expression)?;
        Function::call(&name, arguments, word.offset)
    }

    fn separated<T>(&mut self, close: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while self.token.text != close && (items.is_empty() || self.take(",")?) {
            items.push(self.nested(item)?);
        }
        self.expect(close).map(|()| items)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            let message = format!("the expression is nested more than {MAX_DEPTH} deep");
            return Err(ParseError::new(self.token.offset, message, SIMPLIFY));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn advance(&mut self) -> Parsed<Token<'a>> {
        self.tokens += 1;
        if self.tokens > MAX_TOKENS {
            let message = format!("the expression has more than {MAX_TOKENS} names, values and operators");
            return Err(ParseError::new(self.token.offset, message, SIMPLIFY));
        }
        let next = Token::at(self.source, self.token.end())?;
        Ok(std::mem::replace(&mut self.token, next))
    }

    fn take(&mut self, symbol: &str) -> Parsed<bool> {
        Ok(self.token.text == symbol && self.advance().map(|_| true)?)
    }

    fn expect(&mut self, symbol: &str) -> Parsed<()> {
        if self.take(symbol)? { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    fn unexpected(&self, expected: &str) -> ParseError {
        let remedy = match self.token.text {
            "" => "Close every bracket, and end the expression with `}`.",
            "=" => "Compare with `==`, or set a variable with `execution.setVariable('name', value)`.",
            "===" => "Compare with `==`.",
            "!==" | "<>" => "Compare with `!=`.",
            "&" | "AND" => "Write `&&` or `and`.",
            "|" | "OR" => "Write `||` or `or`.",
            "->" => "Lambdas are not supported: use a JavaScript script.",
            ":" => "Of the functions with a prefix, only Flowable's `variables:` ones exist.",
            "{" | "#" => "Inside an expression, name a variable without `${}`.",
            "‘" | "’" | "“" | "”" | "`" => "Quote text with straight quotes: ' or \".",
            _ => "Correct the expression, or write `\\${` if it is meant as text.",
        };
        let found = if self.token.kind == Kind::End { "the end".into() } else { quote(self.token.text) };
        ParseError::new(self.token.offset, format!("expected {expected}, found {found}"), remedy)
    }
}

fn constant(offset: usize, value: Evaluated) -> Parsed {
    value
        .map(Expr::Constant)
        .map_err(|error| ParseError::new(offset, error.to_string(), "Write a smaller value."))
}

fn chain(first: Expr, rest: Vec<(Operator, Expr)>) -> Expr {
    if rest.is_empty() { first } else { Expr::Chain(first.into(), rest) }
}

fn optional(expr: Expr) -> Expr {
    if matches!(expr, Expr::Name(_) | Expr::Path(..)) { Expr::Optional(expr.into()) } else { expr }
}

fn is_null(expr: &Expr) -> bool {
    matches!(expr, Expr::Constant(value) if value.is_null())
}

fn is_prose(expr: &Expr) -> bool {
    expr.as_text().is_some() && matches!(expr, Expr::Constant(value) if value.number().is_err())
}
