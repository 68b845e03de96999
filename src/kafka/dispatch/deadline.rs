use std::time::{Duration, Instant};

/// When a whole snapshot or write must be over.
#[derive(Clone, Copy, Debug)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn after(duration: Duration) -> Self {
        Self(Instant::now() + duration)
    }

    pub fn remaining(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    pub fn has_passed(self) -> bool {
        self.remaining().is_zero()
    }

    pub fn at_most(self, duration: Duration) -> Self {
        Self::after(self.remaining().min(duration))
    }

    /// When one step should stop waiting for a failing broker, so that the steps after it can
    /// still ask the healthy ones.
    pub fn leaving_room(self) -> Self {
        Self::after(self.remaining() * 2 / 3)
    }
}

/// Pauses that grow, for work that is tried again while the cluster settles.
pub struct Backoff(Duration);

impl Backoff {
    pub fn new() -> Self {
        Self(Duration::from_millis(20))
    }

    pub fn next_pause(&mut self) -> Duration {
        let pause = self.0;
        self.0 = (pause * 2).min(Duration::from_millis(250));
        pause
    }

    /// Sleeps, unless no time would be left for another try.
    pub fn wait(&mut self, deadline: Deadline) -> bool {
        let pause = self.next_pause();
        let worthwhile = deadline.remaining() > pause * 2;
        if worthwhile {
            std::thread::sleep(pause);
        }
        worthwhile
    }
}
