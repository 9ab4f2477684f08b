//! JSON paths in the dialect of Jayway's JsonPath, which Spin uses.
//!
//! Libraries follow RFC 9535, which lacks Jayway's operators and functions and gives other results
//! for several of its forms. They would also parse the whole value, and lose the order of its keys.

mod filter;
mod function;
mod parser;

use crate::expr::Value;
use crate::expr::error::{Evaluated, fail};
use crate::expr::limits::Work;
use crate::expr::view::{entry, items, members};
use crate::fault::quote;
use filter::Filter;
use function::Function;

/// The work that is counted for each match, in bytes. It bounds the memory of a query.
pub(super) const WORK_PER_MATCH: usize = 64;

struct Path {
    steps: Vec<Step>,
    function: Option<Function>,
}

struct Step {
    /// After `..`: it is tried on every list and map at any depth.
    is_deep: bool,
    selector: Selector,
}

enum Selector {
    Names(Vec<String>),
    Indexes(Vec<i64>),
    Slice(Option<i64>, Option<i64>),
    All,
    Filter(Box<Filter>),
}

struct Query<'a> {
    root: &'a str,
    work: &'a mut Work,
}

/// The one value that a path of single names and indexes leads to, or else a list of all matches.
pub(super) fn query(root: &Value, text: &str, work: &mut Work) -> Evaluated {
    let (path, root) = (parser::parse(text, work)?, root.to_json());
    let found = Query { root: root.as_str(), work }.evaluate(&path, root.as_str())?;
    found.map_or_else(|| fail(format!("the JSON path {} leads nowhere", quote(text))), Ok)
}

impl Query<'_> {
    /// `None` if the path breaks off before it has branched.
    fn evaluate(&mut self, path: &Path, start: &str) -> Evaluated<Option<Value>> {
        // Several names at the end don't branch, but pick a map with just those keys.
        let (steps, picking) = match path.steps.split_last() {
            Some((last @ Step { selector: Selector::Names(names), .. }, steps)) if names.len() > 1 => {
                (steps, Some((last.is_deep, names)))
            }
            _ => (&path.steps[..], None),
        };
        let (mut matches, mut has_branched) = (vec![start], false);
        for step in steps {
            let had_branched = has_branched;
            has_branched |= step.branches();
            matches = self.advance(step, &matches)?;
            if matches.is_empty() && !had_branched && !has_branched {
                return Ok(None);
            }
        }
        let picked;
        if let Some((is_deep, names)) = picking {
            has_branched |= is_deep;
            picked = self.pick(&matches, names, is_deep)?;
            matches = picked.iter().map(AsRef::as_ref).collect();
        }
        let results = match &path.function {
            Some(function) if path.steps.iter().any(|step| step.is_deep) => {
                return function.apply_to_all(&matches, self).map(Some);
            }
            Some(function) => matches
                .iter()
                .map(|json| Ok(function.apply(json, self)?.to_json()))
                .collect::<Evaluated<Vec<_>>>()?,
            None if has_branched => return Value::from_items(matches).map(Some),
            None => return Ok(matches.first().map(|json| Value::from_part(json))),
        };
        if has_branched {
            Value::from_items(results).map(Some)
        } else {
            Ok(results.first().map(Value::from_json))
        }
    }

    fn advance<'a>(&mut self, step: &Step, from: &[&'a str]) -> Evaluated<Vec<&'a str>> {
        let mut matches = Vec::new();
        for json in self.collections(from, step.is_deep)? {
            let before = matches.len();
            self.select(step, json, &mut matches)?;
            self.work.add(matches[before..].iter().map(|_| WORK_PER_MATCH).sum())?;
        }
        Ok(matches)
    }

    fn select<'a>(&mut self, step: &Step, json: &'a str, matches: &mut Vec<&'a str>) -> Evaluated<()> {
        self.work.add(json.len())?;
        let is_list = json.starts_with('[');
        let from_end = |index: i64, size: usize| if index < 0 { index + size as i64 } else { index };
        match &step.selector {
            Selector::All => matches.extend(members(json)),
            Selector::Names(names) if !is_list => {
                self.work.add(json.len().saturating_mul(names.len() - 1))?;
                matches.extend(names.iter().filter_map(|name| entry(json, name)));
            }
            Selector::Indexes(indexes) if is_list => {
                self.work.add(indexes.len())?;
                let all: Vec<&str> = items(json).collect();
                let at = |index: &i64| all.get(usize::try_from(from_end(*index, all.len())).ok()?);
                matches.extend(indexes.iter().filter_map(at));
            }
            Selector::Slice(from, to) if is_list => {
                let size = items(json).count();
                let bound = |index: i64| usize::try_from(from_end(index, size)).unwrap_or(0);
                matches.extend(items(json).take(to.map_or(size, bound)).skip(from.map_or(0, bound)));
            }
            // After `..` a list's maps are visited anyway, so only a plain step filters the items.
            Selector::Filter(filter) if is_list && !step.is_deep => {
                for item in items(json) {
                    matches.extend(filter.accepts(item, self)?.then_some(item));
                }
            }
            Selector::Filter(filter) if !is_list => {
                matches.extend(filter.accepts(json, self)?.then_some(json))
            }
            _ => {}
        }
        Ok(())
    }

    /// At any depth only maps with all of the names count.
    fn pick(&mut self, from: &[&str], names: &[String], is_deep: bool) -> Evaluated<Vec<crate::Json>> {
        let mut picked = Vec::new();
        for map in self.collections(from, is_deep)?.into_iter().filter(|json| json.starts_with('{')) {
            self.work.add((map.len() + WORK_PER_MATCH).saturating_mul(names.len()))?;
            let found: Vec<_> = names.iter().filter_map(|name| Some((name, entry(map, name)?))).collect();
            if !is_deep || found.len() == names.len() {
                picked.push(Value::from_entries(found)?.to_json());
            }
        }
        Ok(picked)
    }

    /// The lists and maps among `values`, each followed by those within it if `is_deep`.
    fn collections<'a>(&mut self, values: &[&'a str], is_deep: bool) -> Evaluated<Vec<&'a str>> {
        let is_collection = |json: &&str| json.starts_with(['[', '{']);
        let mut pending: Vec<&str> = values.iter().copied().filter(is_collection).rev().collect();
        let mut found = Vec::new();
        while let Some(json) = pending.pop() {
            found.push(json);
            if is_deep {
                self.work.add(json.len() + WORK_PER_MATCH)?;
                let before = pending.len();
                pending.extend(members(json).filter(is_collection));
                pending[before..].reverse();
            }
        }
        Ok(found)
    }
}

impl Step {
    fn branches(&self) -> bool {
        self.is_deep
            || match &self.selector {
                Selector::Names(names) => names.len() > 1,
                Selector::Indexes(indexes) => indexes.len() > 1,
                Selector::Slice(..) | Selector::All | Selector::Filter(_) => true,
            }
    }
}
