//! How hard a batch presses each broker.

use std::time::Duration;

/// A longer pause between replies suggests that the window is spent crossing a network.
const DISTANT: Duration = Duration::from_millis(15);

pub struct Pace {
    /// Calls in flight on each connection, at first. More cost time nearby, since librdkafka keeps
    /// a timer for each in a sorted list.
    pub window: usize,
    widest_window: usize,
    /// A broker gets another connection for so many calls.
    pub calls_per_spare: usize,
    /// The same where each connection costs a handshake or a login.
    pub calls_per_secured_spare: usize,
    pub most_spares: usize,
}

impl Pace {
    pub const READING: Self = Self {
        window: 64,
        widest_window: 256,
        calls_per_spare: 100,
        calls_per_secured_spare: 800,
        most_spares: 7,
    };
    /// Every write in flight is one that a signal cannot hold back.
    pub const WRITING: Self = Self {
        window: 8,
        widest_window: 8,
        calls_per_spare: 20,
        calls_per_secured_spare: 40,
        most_spares: 15,
    };

    /// The window after a reply that came `pause` after the one before.
    pub fn adapted(&self, window: usize, pause: Duration) -> usize {
        if pause > DISTANT {
            (window * 2).min(self.widest_window)
        } else {
            window
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_distant_read_widens_its_window_and_only_so_far() {
        let settled = |pace: Pace, milliseconds| {
            (0..10).fold(pace.window, |window, _| {
                pace.adapted(window, Duration::from_millis(milliseconds))
            })
        };
        assert_eq!(settled(Pace::READING, 1), Pace::READING.window);
        assert_eq!(settled(Pace::READING, 30), Pace::READING.widest_window);
        assert_eq!(settled(Pace::WRITING, 30), Pace::WRITING.window);
    }
}
