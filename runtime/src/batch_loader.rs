//! Lookups that share a statement, as commits share a transaction. A statement costs far more than a row.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::oneshot;
use weir_store::Result;

type Waiting<Question, Answer> = Vec<(Question, oneshot::Sender<Result<Answer>>)>;

/// The questions that arrive while one lookup runs all go into the next. There is no timer, so a lone
/// question is not delayed, and none is answered by a lookup that began before it was asked.
pub struct BatchLoader<Question, Answer> {
    waiting: Mutex<Waiting<Question, Answer>>,
    turn: tokio::sync::Mutex<()>,
}

impl<Question, Answer> Default for BatchLoader<Question, Answer> {
    fn default() -> Self {
        Self { waiting: Mutex::default(), turn: tokio::sync::Mutex::default() }
    }
}

impl<Question: Clone, Answer> BatchLoader<Question, Answer> {
    /// `look_up` must return an answer for each question, in their order.
    pub async fn load<Answers: Future<Output = Result<Vec<Answer>>>>(
        &self,
        question: Question,
        look_up: impl Fn(Vec<Question>) -> Answers,
    ) -> Result<Answer> {
        // Whoever looks up for the others may be cancelled, and then they ask again.
        loop {
            let (tell, mut told) = oneshot::channel();
            self.waiting().push((question.clone(), tell));
            let answer = tokio::select! {
                biased;
                answer = &mut told => answer.ok(),
                _turn = self.turn.lock() => {
                    self.answer_waiting(&look_up).await;
                    told.try_recv().ok()
                }
            };
            if let Some(answer) = answer {
                return answer;
            }
        }
    }

    async fn answer_waiting<Answers: Future<Output = Result<Vec<Answer>>>>(
        &self,
        look_up: &impl Fn(Vec<Question>) -> Answers,
    ) {
        let (questions, askers): (Vec<_>, Vec<_>) = std::mem::take(&mut *self.waiting()).into_iter().unzip();
        match look_up(questions).await {
            Ok(answers) => askers.into_iter().zip(answers).for_each(|(to, answer)| drop(to.send(Ok(answer)))),
            Err(error) => askers.into_iter().for_each(|to| drop(to.send(Err(error.clone())))),
        }
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting<Question, Answer>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use futures_util::future::try_join_all;
    use tokio::sync::Semaphore;

    use super::*;

    /// Doubles numbers, one lookup for each permit.
    struct Doubler {
        loader: BatchLoader<u32, u32>,
        permits: Semaphore,
        lookups: Mutex<Vec<Vec<u32>>>,
    }

    impl Doubler {
        fn new() -> Self {
            Self { loader: BatchLoader::default(), permits: Semaphore::new(0), lookups: Mutex::default() }
        }

        async fn ask(&self, number: u32) -> Result<u32> {
            let look_up = |numbers: Vec<u32>| async move {
                self.lookups.lock().unwrap().push(numbers.clone());
                self.permits.acquire().await.unwrap().forget();
                Ok(numbers.iter().map(|number| number * 2).collect())
            };
            self.loader.load(number, look_up).await
        }
    }

    #[tokio::test]
    async fn questions_that_arrive_during_a_lookup_share_the_next() {
        let doubler = Doubler::new();
        let mut answers = Box::pin(try_join_all((1..=4).map(|number| doubler.ask(number))));
        assert!((&mut answers).now_or_never().is_none());
        doubler.permits.add_permits(2);
        assert_eq!(answers.await.unwrap(), [2, 4, 6, 8]);
        assert_eq!(*doubler.lookups.lock().unwrap(), [vec![1], vec![2, 3, 4]]);
    }

    #[tokio::test]
    async fn the_others_are_answered_if_the_one_who_looks_up_is_cancelled() {
        let doubler = Doubler::new();
        let [mut first, mut second, mut third] = [1, 2, 3].map(|number| Box::pin(doubler.ask(number)));
        assert!([&mut first, &mut second, &mut third].iter_mut().all(|it| it.now_or_never().is_none()));
        doubler.permits.add_permits(1);
        assert_eq!(first.await.unwrap(), 2);
        assert!((&mut second).now_or_never().is_none());
        drop(second);
        doubler.permits.add_permits(1);
        assert_eq!(third.await.unwrap(), 6);
        assert_eq!(*doubler.lookups.lock().unwrap(), [vec![1], vec![2, 3], vec![3]]);
    }
}
