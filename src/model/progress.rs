//! How the layers that wait tell the one that prints.

pub trait Progress {
    /// Called often. The receiver decides whether the work has lasted long enough to show.
    fn working(&self, task: &str, done: usize, total: usize);

    /// Takes back whatever `working` showed.
    fn idle(&self);

    /// Something that the user should hear now, not when the command ends.
    fn announce(&self, message: &str);
}

pub struct Silent;

impl Progress for Silent {
    fn working(&self, _: &str, _: usize, _: usize) {}

    fn idle(&self) {}

    fn announce(&self, _: &str) {}
}
