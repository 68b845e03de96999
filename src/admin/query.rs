//! Which groups a snapshot covers, and how much it reads of them.

use crate::model::group::State;
use crate::model::group::selection::{Selection, TopicFilter};

#[derive(Clone)]
pub struct Query {
    pub selection: Selection,
    /// An empty list allows any state.
    pub states: Vec<State>,
    pub filter: TopicFilter,
    pub depth: Depth,
}

impl Query {
    pub fn new(selection: Selection, filter: TopicFilter, depth: Depth) -> Self {
        Self {
            selection,
            states: Vec::new(),
            filter,
            depth,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// This reads names, types and states.
    Outline,
    /// This adds coordinators and assignors, which even an Empty group has.
    State,
    Members,
    /// This reads members and commits.
    Commits,
    /// This reads members, commits and log ranges.
    Lag,
}
