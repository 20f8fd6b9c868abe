//! Threads, progress and cancellation, for every kind of run.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(40);
/// Progress is counted in these parts of one block.
const PARTS: f64 = (1u64 << 32) as f64;

/// Is told now and then how many blocks are done, on the caller's thread. `false` cancels the run.
pub type Poll<'a> = &'a (dyn Fn(f64) -> bool + Sync);

/// The link between running work and its caller. The default runs on one thread, to the end.
#[derive(Default)]
pub struct Watch<'a> {
    parallel: bool,
    cancelled: AtomicBool,
    progress: AtomicU64,
    /// Set when the work runs on the caller's thread, and so has to poll by itself.
    inline: Option<(Poll<'a>, Mutex<Instant>)>,
}

impl Watch<'_> {
    /// Runs `work` on the pool, or on this thread if there is none, polling until it ends.
    pub fn run<T: Send>(pool: Option<&ThreadPool>, poll: Poll, work: impl FnOnce(&Watch) -> T + Send) -> T {
        let Some(pool) = pool else {
            return work(&Watch { inline: Some((poll, Mutex::new(Instant::now()))), ..Watch::default() });
        };
        let watch = &Watch { parallel: true, ..Watch::default() };
        let (sender, receiver) = channel();
        let result = pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(watch))));
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => watch.ask(poll),
                    ended => return ended,
                }
            }
        });
        result.expect("the scope passes on the panic of work that sent no result")
    }

    /// Does independent pieces of work, in parallel if there is a pool. Results keep their order.
    pub fn each<I: Send, T: Send>(
        &self,
        items: Vec<I>,
        work: impl Fn(I, &mut Meter) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let one =
            |item| self.check().and_then(|()| work(item, &mut Meter { watch: self, spent: 0, checked: 0 }));
        if self.parallel && items.len() > 1 {
            items.into_par_iter().with_max_len(1).map(one).collect()
        } else {
            items.into_iter().map(one).collect()
        }
    }

    /// Adds a fraction of one block to the progress.
    pub(crate) fn report(&self, fraction: f64) {
        self.progress.fetch_add((fraction * PARTS) as u64, Relaxed);
    }

    fn ask(&self, poll: Poll) {
        if !self.cancelled.load(Relaxed) && !poll(self.progress.load(Relaxed) as f64 / PARTS) {
            self.cancelled.store(true, Relaxed);
        }
    }

    fn check(&self) -> Result<()> {
        if let Some((poll, last)) = &self.inline
            && let Ok(mut last) = last.lock()
            && last.elapsed() > POLL_INTERVAL
        {
            self.ask(*poll);
            *last = Instant::now();
        }
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}

/// Counts the work of one piece, and learns of a cancellation.
///
/// Costs are fixed estimates in nanoseconds. No clock enters them, so whatever is decided from
/// them is the same on every machine.
pub struct Meter<'a> {
    watch: &'a Watch<'a>,
    spent: usize,
    checked: usize,
}

impl Meter<'_> {
    /// Books some work. It fails if the run has been cancelled.
    #[inline(always)]
    pub fn spend(&mut self, cost: usize) -> Result<()> {
        self.spent += cost;
        if self.spent - self.checked < 1 << 19 {
            return Ok(());
        }
        self.checked = self.spent;
        self.watch.check()
    }

    pub(crate) fn spent(&self) -> usize {
        self.spent
    }
}
