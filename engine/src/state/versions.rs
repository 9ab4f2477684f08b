//! The earlier values of one variable, kept while code of an earlier event may still read them.

use bpmn_defs::Json;
use serde::{Deserialize, Serialize};

use super::{CodeLock, InlineOrPart, Parts, is_default};
use crate::limits::INLINE_BYTES;
use crate::types::{LoadError, PartId};

/// This many sealed spans move to a part of their own, which keeps a long backlog out of the head.
const SPANS_PER_INDEX: usize = 128;

/// A point in an instance's order of events. It advances only when a value has to be kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Moment(pub u64);

impl Moment {
    /// Later than any write. It is never stored.
    pub const PRESENT: Self = Self(u64::MAX);
}

/// Which versions of the variables a reader or a writer sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Snapshot {
    pub moment: Moment,
    /// Code doesn't see what the API has set after its moment, but the gateways and mappings after it do.
    pub is_code: bool,
    /// Code that has failed sees such changes too, and new variables, because either may be the remedy.
    pub is_retry: bool,
}

impl Snapshot {
    pub const PRESENT: Self = Self { moment: Moment::PRESENT, is_code: false, is_retry: false };
}

/// `None` stands for a variable that was not set.
pub(crate) type Version = Option<InlineOrPart<Json>>;

/// The value that a write replaces.
pub(crate) enum Replaced {
    /// `None` if the variable was not set.
    Small(Option<Json>),
    /// A shared part belongs to the trail.
    Large { part: PartId, is_shared: bool },
}

/// A value that held from the first moment up to, but not including, the second.
#[derive(Debug, Serialize, Deserialize)]
struct Span<T>(Moment, Moment, T);

#[derive(Debug, Serialize, Deserialize)]
enum Sealed {
    /// One large value.
    Value(PartId),
    /// The same in a part that belongs to the trail.
    SharedValue(PartId),
    /// The spans of several small ones.
    Spans(PartId),
    /// A list of spans of the other kinds.
    Index(PartId),
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Versions {
    /// Oldest first, and all before `recent`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sealed: Vec<Span<Sealed>>,
    recent: Vec<Span<Option<Json>>>,
    /// A write by code whose variable a later event had already set again. It replaces every version that
    /// began by the moment of that write.
    #[serde(skip_serializing_if = "Option::is_none")]
    amended: Option<(Moment, Version)>,
    /// When it was last set through the API.
    #[serde(skip_serializing_if = "is_default")]
    corrected: Moment,
    /// When it was last created.
    #[serde(skip_serializing_if = "is_default")]
    created: Moment,
}

impl Versions {
    /// The moment from which the variable has its present value.
    pub fn end(&self) -> Moment {
        let recent = self.recent.last().map(|span| span.1);
        recent.or(self.sealed.last().map(|span| span.1)).unwrap_or_default()
    }

    /// Whether the snapshot sees an earlier version, and not the present value.
    pub fn apply_to(&self, Snapshot { moment, is_code, is_retry }: Snapshot) -> bool {
        let sees_correction = (is_retry || !is_code) && self.corrected > moment;
        self.end() > moment && !sees_correction && !(is_retry && self.created > moment)
    }

    /// The version at a moment before [`Self::end`].
    pub fn at(&self, moment: Moment, parts: &Parts) -> Result<Version, LoadError> {
        let (since, version) = match spanning(&self.sealed, moment) {
            Some(span) => span.version_at(moment, parts)?,
            None => small_version_at(&self.recent, moment),
        };
        Ok(match &self.amended {
            Some((written, amended)) if since <= *written => amended.clone(),
            _ => version,
        })
    }

    /// Keeps the value that an event replaces at `until`.
    pub fn push(&mut self, until: Moment, old: Replaced, lock: &CodeLock, parts: &mut Parts) {
        let since = self.end();
        self.drop_unreachable(lock, parts);
        match old {
            Replaced::Large { part, is_shared } => {
                self.seal(parts);
                let value = if is_shared { Sealed::SharedValue(part) } else { Sealed::Value(part) };
                self.sealed.push(Span(since, until, value));
            }
            Replaced::Small(value) => {
                if value.is_none() {
                    self.created = until;
                }
                self.recent.push(Span(since, until, value));
            }
        }
        let weight = |span: &Span<Option<Json>>| 8 + span.2.as_ref().map_or(0, |value| value.as_str().len());
        if self.recent.iter().map(weight).sum::<usize>() > 2 * INLINE_BYTES {
            self.seal(parts);
        }
        let unlisted = self.sealed.partition_point(|span| matches!(span.2, Sealed::Index(_)));
        if self.sealed.len() - unlisted >= SPANS_PER_INDEX {
            let spans = self.sealed.split_off(unlisted);
            self.sealed.push(Span(spans[0].0, spans[spans.len() - 1].1, Sealed::Index(parts.add(&spans))));
        }
    }

    pub fn amend(&mut self, moment: Moment, value: Option<Json>, parts: &mut Parts) {
        let earlier = self.take_amended(parts);
        self.amended = Some((moment.max(earlier), value.map(|value| InlineOrPart::new(value, parts))));
    }

    pub fn mark_corrected(&mut self) {
        self.corrected = self.end();
    }

    pub fn release(mut self, parts: &mut Parts) {
        self.take_amended(parts);
        self.sealed.into_iter().for_each(|span| span.2.release(parts));
    }

    fn take_amended(&mut self, parts: &mut Parts) -> Moment {
        let (moment, version) = self.amended.take().unwrap_or_default();
        version.into_iter().for_each(|value| value.release(parts));
        moment
    }

    fn seal(&mut self, parts: &mut Parts) {
        let spans = std::mem::take(&mut self.recent);
        if let (Some(first), Some(last)) = (spans.first(), spans.last()) {
            self.sealed.push(Span(first.0, last.1, Sealed::Spans(parts.add(&spans))));
        }
    }

    /// Without this, an instance that always has some code under way would grow for ever.
    fn drop_unreachable(&mut self, lock: &CodeLock, parts: &mut Parts) {
        let is_reachable = |since: Moment, until: Moment| {
            until > lock.oldest || (lock.retries > 0 && since <= lock.newest_retry)
        };
        self.recent.retain(|span| is_reachable(span.0, span.1));
        for span in self.sealed.extract_if(.., |span| !is_reachable(span.0, span.1)) {
            span.2.release(parts);
        }
    }
}

fn spanning<T>(spans: &[Span<T>], moment: Moment) -> Option<&Span<T>> {
    spans.get(spans.partition_point(|span| span.1 <= moment))
}

/// Also returns when that version began.
fn small_version_at(spans: &[Span<Option<Json>>], moment: Moment) -> (Moment, Version) {
    let Span(since, _, value) = spanning(spans, moment).expect("the moment is before the last span's end");
    (*since, value.clone().map(|value| InlineOrPart::Here(Box::new(value))))
}

impl Span<Sealed> {
    fn version_at(&self, moment: Moment, parts: &Parts) -> Result<(Moment, Version), LoadError> {
        match self.2 {
            Sealed::Value(part) | Sealed::SharedValue(part) => Ok((self.0, Some(InlineOrPart::Part(part)))),
            Sealed::Spans(part) => Ok(small_version_at(&parts.read::<Vec<_>>(part)?, moment)),
            Sealed::Index(part) => {
                let spans: Vec<Self> = parts.read(part)?;
                spanning(&spans, moment).expect("an index ends with its last span").version_at(moment, parts)
            }
        }
    }
}

impl Sealed {
    fn release(self, parts: &mut Parts) {
        match self {
            Self::Value(part) | Self::Spans(part) => parts.remove(part),
            Self::Index(part) => parts.unused_indexes.push(part),
            Self::SharedValue(_) => {}
        }
    }
}

/// Frees the indexes that have been released, with all that they list.
pub(super) fn release_indexes(parts: &mut Parts) -> Result<(), LoadError> {
    let indexes = std::mem::take(&mut parts.unused_indexes);
    parts.require(indexes.iter().copied())?;
    for index in indexes {
        parts.read::<Vec<Span<Sealed>>>(index)?.into_iter().for_each(|span| span.2.release(parts));
        parts.remove(index);
    }
    Ok(())
}
