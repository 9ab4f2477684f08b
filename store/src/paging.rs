//! Pages of lists that are ordered by ids.

/// A place in a list that is ordered by one id, or by an instance id and an id within it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor(pub i64, pub i64);

impl std::fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}-{}", self.0, self.1)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Paging {
    /// The place of the previous page's last item.
    pub after: Cursor,
    pub limit: usize,
}

pub struct Page<T, Next = Cursor> {
    pub items: Vec<T>,
    pub next: Option<Next>,
}

impl<T, Next> Page<T, Next> {
    /// Takes at least one item more than the page holds, if there is one.
    pub fn first(limit: usize, mut items: Vec<T>, place: impl Fn(&T) -> Next) -> Self {
        let has_more = items.len() > limit;
        items.truncate(limit);
        Self { next: items.last().filter(|_| has_more).map(place), items }
    }
}

impl<T> Page<T> {
    /// A page of a short list that was read whole. Its cursor counts items.
    pub fn of_all(all: Vec<T>, paging: Paging) -> Self {
        let skipped = usize::try_from(paging.after.0).unwrap_or(0).min(all.len());
        paging.page(all.into_iter().skip(skipped).collect(), |_| Cursor((skipped + paging.limit) as i64, 0))
    }
}

impl Paging {
    /// One row more than the page holds shows whether another page follows.
    pub fn rows(self) -> i64 {
        self.limit as i64 + 1
    }

    pub fn page<T>(self, items: Vec<T>, place: impl Fn(&T) -> Cursor) -> Page<T> {
        Page::first(self.limit, items, place)
    }
}
