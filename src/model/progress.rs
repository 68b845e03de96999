//! Lets the admin and Kafka layers report slow work without printing anything themselves.

pub trait Progress {
    /// This is called often, and the receiver decides whether the work has lasted long enough to show.
    fn working(&self, task: &str, done: usize, total: usize);

    /// Takes back whatever `working` showed.
    fn idle(&self);

    /// Says something that the user should hear now, and not when the command ends.
    fn announce(&self, message: &str);
}

pub struct Silent;

impl Progress for Silent {
    fn working(&self, _: &str, _: usize, _: usize) {}

    fn idle(&self) {}

    fn announce(&self, _: &str) {}
}
