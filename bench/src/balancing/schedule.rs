//! Running runs side by side, without their competing for the processor.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

/// Runs each item, and several at once while their shares of the machine add up to no more than 1.
pub async fn side_by_side<T, R>(
    mut waiting: Vec<T>,
    share: impl Fn(&T) -> f64,
    run: impl AsyncFn(T) -> anyhow::Result<R>,
) -> anyhow::Result<Vec<R>> {
    // Large ones go first, so that small ones are left to fill the gaps.
    waiting.sort_by(|first, second| share(second).total_cmp(&share(first)));
    let (mut running, mut results, mut used, run) = (FuturesUnordered::new(), Vec::new(), 0.0, &run);
    loop {
        while let Some(index) =
            waiting.iter().position(|item| running.is_empty() || used + share(item) <= 1.0 + 1e-9)
        {
            let item = waiting.remove(index);
            let taken = share(&item);
            used += taken;
            running.push(async move { (taken, run(item).await) });
        }
        let Some((freed, result)) = running.next().await else { return Ok(results) };
        used -= freed;
        results.push(result?);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[tokio::test]
    async fn small_items_fill_the_gaps_and_an_oversized_one_runs_alone() {
        let (running, seen) = (RefCell::new(Vec::new()), RefCell::new(Vec::new()));
        let run = async |tenths: u32| {
            running.borrow_mut().push(tenths);
            seen.borrow_mut().push(running.borrow().clone());
            tokio::task::yield_now().await;
            running.borrow_mut().retain(|&other| other != tenths);
            Ok(tenths)
        };
        let results = side_by_side(vec![3, 6, 15, 7], |&tenths| f64::from(tenths) / 10.0, run).await.unwrap();
        assert_eq!(results.len(), 4);
        assert_eq!(seen.borrow()[..3], [vec![15], vec![7], vec![7, 3]]);
        assert!(seen.borrow()[3].iter().sum::<u32>() <= 10);
    }
}
