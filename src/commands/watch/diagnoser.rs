//! The thread that diagnoses one group at a time for the live view.

use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::Result;

use super::sampler::{self, Job};
use crate::admin::{Admin, Query};
use crate::commands::diagnose::{Options, diagnose};
use crate::model::cluster::names::GroupId;
use crate::model::group::selection::Selection;
use crate::output::watch::DiagnosisPage;

pub struct Diagnoser {
    requests: Sender<GroupId>,
    pages: Receiver<DiagnosisPage>,
}

impl Diagnoser {
    /// It connects only when it is first asked.
    pub fn start(job: Job) -> Result<Self> {
        let (requests, asked) = mpsc::channel::<GroupId>();
        let (sender, pages) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let mut admin = job.admin();
            while let Ok(first) = asked.recv() {
                // Only the newest request still has someone waiting for it.
                let group = asked.try_iter().last().unwrap_or(first);
                let page = page_of(&mut admin, &job.query, &group)
                    .unwrap_or_else(|error| DiagnosisPage::failed(group, &error));
                if sender.send(page).is_err() {
                    return;
                }
            }
        })?;
        Ok(Self { requests, pages })
    }

    /// If the thread has died, the next `poll` says so.
    pub fn ask(&self, group: GroupId) {
        let _ = self.requests.send(group);
    }

    pub fn poll(&self) -> Result<Option<DiagnosisPage>> {
        sampler::poll(&self.pages)
    }
}

fn page_of(admin: &mut Admin, watched: &Query, group: &GroupId) -> Result<DiagnosisPage> {
    let query = Query {
        selection: Selection::one(group.clone()),
        ..watched.clone()
    };
    let first = admin.snapshot(&query)?;
    diagnose(admin, &query, first, Options::default(), |report| {
        Ok(DiagnosisPage::of(group.clone(), report))
    })
}
