//! Holds back one frame or handler call, for as long as a fault needs.

use std::sync::Mutex;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::oneshot;
use weir_tests::PATIENCE;

type Trigger<T> = Box<dyn FnMut(&T) -> bool + Send>;
type Armed<T> = (Trigger<T>, oneshot::Sender<Caught<T>>);

pub struct Interceptor<T>(Mutex<Option<Armed<T>>>);

/// It goes on its way once it is released, and never if it is dropped.
pub struct Caught<T> {
    pub item: T,
    release: oneshot::Sender<()>,
}

impl<T> Caught<T> {
    pub fn release(self) -> T {
        let _ = self.release.send(());
        self.item
    }
}

impl<T> Default for Interceptor<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Send + 'static> Interceptor<T> {
    /// Catches the next thing for which `trigger` holds, from now on and not only once it is awaited.
    pub fn set(&self, trigger: impl FnMut(&T) -> bool + Send + 'static) -> BoxFuture<'static, Caught<T>> {
        let (sender, caught) = oneshot::channel();
        *self.0.lock().unwrap() = Some((Box::new(trigger), sender));
        async { tokio::time::timeout(PATIENCE, caught).await.expect("something is intercepted").unwrap() }
            .boxed()
    }

    /// If the thing is caught, returns the release that its sender must wait for.
    pub fn offer(&self, thing: impl FnOnce() -> T) -> Option<oneshot::Receiver<()>> {
        let mut armed = self.0.lock().unwrap();
        let (trigger, _) = armed.as_mut()?;
        let item = Some(thing()).filter(trigger)?;
        let (release, released) = oneshot::channel();
        let _ = armed.take()?.1.send(Caught { item, release });
        Some(released)
    }
}
