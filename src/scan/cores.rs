//! Shares work among the cores.

use std::num::NonZero;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, Scope};

/// Beyond this the one writer is the limit, and each thread may hold a whole document.
const MAX_THREADS: usize = 7;

/// How many to use for this many pieces of work, this one included.
pub(super) fn threads(pieces: usize) -> usize {
    if pieces < 2 {
        return 1;
    }
    thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS).min(pieces)
}

/// A panic in another thread ends the scan anyway, when its scope does.
pub(super) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Work that gets no thread is left to the one that asked.
pub(super) fn try_spawn<'scope>(scope: &'scope Scope<'scope, '_>, work: impl FnOnce() + Send + 'scope) {
    let leave_core = leaver_of_this_core();
    let _ = thread::Builder::new().spawn_scoped(scope, || {
        leave_core();
        work();
    });
    thread::yield_now();
}

/// In a virtual machine, Linux can leave a new thread on its parent's core for 20 ms while others idle.
/// A thread that calls the result moves off this core, and is then free again.
#[cfg(target_os = "linux")]
fn leaver_of_this_core() -> impl FnOnce() + Send {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

    let core = sched_getcpu();
    move || {
        let Ok(allowed) = sched_getaffinity(None) else { return };
        if sched_getcpu() == core && core < CpuSet::MAX_CPU {
            let mut others = allowed;
            others.unset(core);
            let _ = sched_setaffinity(None, &others).and_then(|()| sched_setaffinity(None, &allowed));
        }
    }
}

#[cfg(not(target_os = "linux"))]
fn leaver_of_this_core() -> impl FnOnce() + Send {
    || {}
}

pub(super) fn both<A, B: Send + Sync>(here: impl FnOnce() -> A, beside: impl Fn() -> B + Sync) -> (A, B) {
    let other = OnceLock::new();
    let own = thread::scope(|scope| {
        try_spawn(scope, || _ = other.get_or_init(&beside));
        here()
    });
    (own, other.into_inner().unwrap_or_else(beside))
}

pub(super) fn for_each<T: Send>(pieces: &mut [T], work: impl Fn(&mut T) + Sync) {
    let others = threads(pieces.len()) - 1;
    let pieces = Mutex::new(pieces.iter_mut());
    let take_turns = || std::iter::from_fn(|| lock(&pieces).next()).for_each(&work);
    thread::scope(|scope| {
        for _ in 0..others {
            try_spawn(scope, take_turns);
        }
        take_turns();
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_thread_that_has_left_a_core_may_use_every_core_again() {
    let allowed = || rustix::thread::sched_getaffinity(None).unwrap();
    let before = allowed();
    leaver_of_this_core()();
    assert_eq!(allowed(), before);
}
