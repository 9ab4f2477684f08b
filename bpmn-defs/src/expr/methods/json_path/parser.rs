//! The text of a JSON path to its steps.

use std::cell::OnceCell;
use std::cmp::Ordering;

use super::filter::{Filter, Operand, Relation};
use super::{Function, Path, Selector, Step};
use crate::expr::Value;
use crate::expr::error::{Evaluated, fail};
use crate::expr::limits::Work;
use crate::expr::methods::pattern::Pattern;
use crate::expr::number::Number;
use crate::fault::quote;

const MAX_BYTES: usize = 64 << 10;
/// Of filters, parentheses and lists. Parsing and evaluation recurse, on top of the expression's own depth.
const MAX_DEPTH: usize = 16;

/// Each spelling, its relation, and whether that is negated. Longer spellings come before their prefixes.
const RELATIONS: [(&str, Relation, bool); 16] = [
    ("===", Relation::Identical, false),
    ("!==", Relation::Identical, true),
    ("==", Relation::Equal, false),
    ("!=", Relation::Equal, true),
    ("<=", Relation::Ordered(Ordering::is_le), false),
    (">=", Relation::Ordered(Ordering::is_ge), false),
    ("<", Relation::Ordered(Ordering::is_lt), false),
    (">", Relation::Ordered(Ordering::is_gt), false),
    ("in", Relation::In, false),
    ("nin", Relation::In, true),
    ("contains", Relation::Contains, false),
    ("subsetof", Relation::SubsetOf, false),
    ("anyof", Relation::AnyOf, false),
    ("noneof", Relation::NoneOf, false),
    ("size", Relation::Size, false),
    ("empty", Relation::Empty, false),
];

pub(super) fn parse(text: &str, work: &mut Work) -> Evaluated<Path> {
    if text.len() > MAX_BYTES {
        return fail(format!("a JSON path is longer than {} KiB", MAX_BYTES >> 10));
    }
    let steps = match text.trim() {
        rooted if rooted.starts_with(['$', '@']) => rooted[1..].to_owned(),
        relative => format!(".{relative}"),
    };
    let mut parser = Parser { text, rest: &steps, depth: 0, work };
    let path = parser.path()?;
    if parser.rest.is_empty() { Ok(path) } else { parser.expected("`.` or `[`") }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    depth: usize,
    work: &'a mut Work,
}

impl<'a> Parser<'a> {
    /// What follows `$` or `@`.
    fn path(&mut self) -> Evaluated<Path> {
        let mut steps = Vec::new();
        while self.rest.starts_with(['.', '[']) {
            let is_deep = self.eat("..");
            self.eat(".");
            let selector = if self.eat("[") {
                self.bracket()?
            } else if self.eat("*") {
                Selector::All
            } else {
                // Within a filter, an operator may follow a name directly.
                let ends = if self.depth == 0 { ".[( " } else { ".[( ),=!<>&|" };
                let name = self.take_while(|character| !ends.contains(character));
                if name.is_empty() {
                    return self.expected("a name");
                }
                if self.eat("(") {
                    let arguments = self.separated(")", Self::operand)?;
                    return Ok(Path { steps, function: Some(Function { name: name.into(), arguments }) });
                }
                Selector::Names(vec![name.into()])
            };
            steps.push(Step { is_deep, selector });
        }
        Ok(Path { steps, function: None })
    }

    fn bracket(&mut self) -> Evaluated<Selector> {
        self.rest = self.rest.trim_start();
        let selector = if self.eat("*") {
            Selector::All
        } else if self.eat("?") {
            Selector::Filter(self.nested(Self::any)?.into())
        } else if self.rest.starts_with(['\'', '"']) {
            return self.separated("]", Self::quoted).map(Selector::Names);
        } else {
            let numbers =
                self.take_while(|character| character.is_ascii_digit() || " ,:-".contains(character));
            let number = |text: &str| text.trim().parse().ok();
            let bound = |text: &str| if text.trim().is_empty() { Some(None) } else { number(text).map(Some) };
            let selector = match numbers.split_once(':') {
                Some((from, to)) => bound(from).zip(bound(to)).map(|(from, to)| Selector::Slice(from, to)),
                None => numbers.split(',').map(number).collect::<Option<_>>().map(Selector::Indexes),
            };
            selector.map_or_else(
                || self.expected("indexes, a range `from:to`, quoted names, `*` or a filter"),
                Ok,
            )?
        };
        self.expect("]").map(|()| selector)
    }

    fn any(&mut self) -> Evaluated<Filter> {
        self.joined("||", |parser| parser.joined("&&", Self::test).map(Filter::All)).map(Filter::Any)
    }

    fn test(&mut self) -> Evaluated<Filter> {
        if self.eat_token("!") {
            return Ok(Filter::Not(self.nested(Self::test)?.into()));
        }
        if self.eat_token("(") {
            let filter = self.nested(Self::any)?;
            return self.expect(")").map(|()| filter);
        }
        let left = self.operand()?;
        if self.eat_token("=~") {
            return Ok(Filter::Matches(left, self.pattern()?));
        }
        let Some((_, relation, is_negated)) = RELATIONS.into_iter().find(|(word, ..)| self.eat_token(word))
        else {
            return Ok(Filter::Exists(left));
        };
        let filter = Filter::Relation(left, relation, self.operand()?);
        Ok(if is_negated { Filter::Not(filter.into()) } else { filter })
    }

    fn operand(&mut self) -> Evaluated<Operand> {
        if self.eat_token("@") {
            self.nested(Self::path).map(Operand::OfItem)
        } else if self.eat_token("$") {
            Ok(Operand::OfRoot(self.nested(Self::path)?, OnceCell::new()))
        } else {
            self.constant().map(Operand::Constant)
        }
    }

    fn constant(&mut self) -> Evaluated {
        if self.eat_token("[") {
            let items = self.nested(|parser| parser.separated("]", Self::constant))?;
            return Value::from_items(items.iter().map(Value::to_json));
        }
        if self.eat("{") {
            let entry = |parser: &mut Self| {
                let key = parser.quoted()?;
                parser.expect(":")?;
                Ok((key, parser.constant()?.to_json()))
            };
            return Value::from_entries(self.nested(|parser| parser.separated("}", entry))?);
        }
        if self.rest.starts_with(['\'', '"']) {
            return Value::from_text(&self.quoted()?);
        }
        match self.take_while(|character| character.is_ascii_alphanumeric() || "+-.".contains(character)) {
            word @ ("true" | "false" | "null") => Ok(Value::from_part(word)),
            number => Number::parse(number).map(Value::from).or_else(|_| self.expected("a value or a path")),
        }
    }

    fn quoted(&mut self) -> Evaluated<String> {
        let Some(mark) = ["'", "\""].into_iter().find(|mark| self.eat_token(mark)) else {
            return self.expected("text in quotes");
        };
        let written = self.delimited(mark)?;
        // The escapes are JSON's, and `\'`.
        let (mut json, mut characters) = (String::from('"'), written.chars());
        while let Some(character) = characters.next() {
            match (character, (character == '\\').then(|| characters.next()).flatten()) {
                (_, Some(escaped @ ('"' | '\\' | 'b' | 'f' | 'n' | 'r' | 't' | 'u'))) => {
                    json.extend(['\\', escaped])
                }
                (_, Some(itself)) => json.push(itself),
                ('"', None) => json.push_str("\\\""),
                (plain, None) => json.push(plain),
            }
        }
        Ok(serde_json::from_str(&(json + "\"")).unwrap_or_else(|_| written.into()))
    }

    /// `/.../i`, which must match all of a text.
    fn pattern(&mut self) -> Evaluated<Pattern> {
        self.expect("/")?;
        let (source, flags) = (self.delimited("/")?, self.take_while(|flag| "imsx".contains(flag)));
        Pattern::compile(&format!("^(?{flags}:{source})$"), self.work)
    }

    /// Up to the next `mark` that has no backslash before it.
    fn delimited(&mut self, mark: &str) -> Evaluated<&'a str> {
        let mut escaped = false;
        let text = self.take_while(|character| {
            let goes_on = escaped || !mark.starts_with(character);
            escaped = character == '\\' && !escaped;
            goes_on
        });
        self.expect(mark).map(|()| text)
    }

    fn separated<T>(&mut self, end: &str, part: impl Fn(&mut Self) -> Evaluated<T>) -> Evaluated<Vec<T>> {
        if self.eat_token(end) {
            return Ok(Vec::new());
        }
        let parts = self.joined(",", part)?;
        self.expect(end).map(|()| parts)
    }

    fn joined<T>(&mut self, joint: &str, part: impl Fn(&mut Self) -> Evaluated<T>) -> Evaluated<Vec<T>> {
        let mut parts = vec![part(self)?];
        while self.eat_token(joint) {
            parts.push(part(self)?);
        }
        Ok(parts)
    }

    fn nested<T>(&mut self, part: impl FnOnce(&mut Self) -> Evaluated<T>) -> Evaluated<T> {
        if self.depth == MAX_DEPTH {
            return fail(format!("a JSON path is nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        part(self).inspect(|_| self.depth -= 1)
    }

    fn take_while(&mut self, mut belongs: impl FnMut(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|it| !belongs(it)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.rest.get(..token.len()).is_some_and(|next| next.eq_ignore_ascii_case(token));
        if is_next {
            self.rest = &self.rest[token.len()..];
        }
        is_next
    }

    /// Skips white space first.
    fn eat_token(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.eat(token)
    }

    fn expect(&mut self, token: &str) -> Evaluated<()> {
        if self.eat_token(token) { Ok(()) } else { self.expected(&quote(token)) }
    }

    fn expected<T>(&self, what: &str) -> Evaluated<T> {
        let place =
            if self.rest.is_empty() { "at its end".into() } else { format!("before {}", quote(self.rest)) };
        fail(format!("the JSON path {} needs {what} {place}", quote(self.text)))
    }
}
