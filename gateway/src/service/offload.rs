//! Runs the engine and the parsers so that they neither stall other calls nor take the process down.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tokio::runtime::{Handle, RuntimeFlavor};

use super::Refusal;

/// Work on more bytes than this takes long enough to hand the thread's other tasks to another.
const LARGE: usize = 32 * 1024;

/// Runs `work` on `size` bytes of input. After an error, whatever `work` was changing must be dropped.
pub fn offload<T>(size: usize, work: impl FnOnce() -> T) -> Result<T, Refusal> {
    let guarded = || catch_unwind(AssertUnwindSafe(work)).map_err(|_| Refusal::Internal);
    if size > LARGE && Handle::try_current().is_ok_and(|it| it.runtime_flavor() == RuntimeFlavor::MultiThread) {
        tokio::task::block_in_place(guarded)
    } else {
        guarded()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(flavor = "multi_thread")]
    async fn a_panic_is_a_refusal() {
        for size in [0, usize::MAX] {
            assert_eq!(offload::<()>(size, || panic!("a bug")), Err(Refusal::Internal));
        }
    }
}
