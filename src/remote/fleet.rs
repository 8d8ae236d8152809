//! The connections of one command, and the locks that it holds through them.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use super::{Call, Error, NodeError, Output, Records, Session, Target, Transport};

/// How many nodes are worked on at once.
pub const MAX_CONCURRENT: usize = 32;
/// How many are read at once. Most of that time goes to waiting for the login's round trips.
const MAX_READERS: usize = 128;

pub struct Fleet<'a> {
    transport: &'a dyn Transport,
    links: BTreeMap<String, Link>,
    /// Once set, every new connection takes its node's lock under this name.
    holder: Option<String>,
    /// The nodes whose locks stand for the whole cluster.
    anchors: Vec<String>,
}

struct Link {
    target: Target,
    /// A session that died stays here, so that a lost lock is never taken again unnoticed.
    session: Mutex<Option<Arc<dyn Session>>>,
}

impl<'a> Fleet<'a> {
    /// Connects to nothing until a node is first used.
    pub fn new(transport: &'a dyn Transport, targets: impl IntoIterator<Item = Target>) -> Self {
        let link = |target: Target| (target.name.clone(), Link { target, session: Mutex::default() });
        Self { transport, links: targets.into_iter().map(link).collect(), holder: None, anchors: Vec::new() }
    }

    /// Locks these nodes now, and any other when it is connected to. Call it before anything else.
    pub fn lock(&mut self, holder: &str, mut anchors: Vec<String>) -> Result<(), Vec<NodeError>> {
        // Every run locks in the same order, so of two that start together one gets all the locks.
        anchors.sort();
        let sessions = self.each(&anchors, |node| self.session(node))?;
        for (node, session) in &sessions {
            session.lock(holder).map_err(|error| vec![error.on(node)])?;
        }
        self.holder = Some(holder.to_owned());
        self.anchors = anchors;
        Ok(())
    }

    pub fn check_locks(&self) -> Result<(), NodeError> {
        let lost = self.anchors.iter().find(|node| !self.session(node).is_ok_and(|session| session.is_alive()));
        lost.map_or(Ok(()), |node| Err(Error::Lost.on(node)))
    }

    pub fn run(&self, node: &str, call: &Call) -> Result<Output, Error> {
        self.session(node)?.run(call)
    }

    /// Connects, unless that has been done.
    pub fn reach(&self, node: &str) -> Result<(), Error> {
        self.session(node).map(drop)
    }

    /// Runs a script that must succeed and answer in records.
    pub fn ask(&self, node: &str, call: &Call) -> Result<Records, Error> {
        Records::parse(&self.run(node, call)?.success()?)
    }

    /// Runs a script that must succeed, and writes what it prints to `out`, in bounded memory.
    pub fn download(&self, node: &str, call: &Call, out: &mut dyn Write) -> Result<(), Error> {
        self.session(node)?.stream(call, out)?.success().map(drop)
    }

    /// Says that a node will not be needed for a while. A large fleet then hangs up, to spare processes.
    pub fn rest(&self, node: &str) {
        if self.links.len() > 2 * MAX_CONCURRENT && !self.anchors.iter().any(|anchor| anchor == node) {
            self.hang_up(node);
        }
    }

    /// The next call logs in anew, and takes the node's lock again.
    pub fn hang_up(&self, node: &str) {
        if let Some(link) = self.links.get(node) {
            link.session.lock().expect("no thread panicked").take();
        }
    }

    pub fn has(&self, node: &str) -> bool {
        self.links.contains_key(node)
    }

    /// Reads the nodes concurrently, and gives every result or every error.
    pub fn each<T: Send>(
        &self,
        nodes: &[String],
        work: impl Fn(&str) -> Result<T, Error> + Sync,
    ) -> Result<BTreeMap<String, T>, Vec<NodeError>> {
        let (mut results, mut errors) = (BTreeMap::new(), Vec::new());
        for (node, result) in nodes.iter().zip(on_threads(MAX_READERS, nodes, |node| work(node))) {
            match result {
                Ok(value) => drop(results.insert(node.clone(), value)),
                Err(error) => errors.push(error.on(node)),
            }
        }
        if errors.is_empty() { Ok(results) } else { Err(errors) }
    }

    fn session(&self, node: &str) -> Result<Arc<dyn Session>, Error> {
        let link = self.links.get(node).ok_or(Error::NoAddress)?;
        let mut slot = link.session.lock().expect("no thread panicked");
        if let Some(session) = &*slot {
            return Ok(Arc::clone(session));
        }
        let session = self.transport.connect(&link.target)?;
        if let Some(holder) = &self.holder {
            session.lock(holder)?;
        }
        Ok(Arc::clone(slot.insert(session.into())))
    }
}

/// Maps on up to [`MAX_CONCURRENT`] threads, keeping the order.
pub fn concurrently<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    on_threads(MAX_CONCURRENT, items, work)
}

fn on_threads<T: Sync, R: Send>(most: usize, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..items.len().min(most)).map(|_| scope.spawn(worker)).collect();
        threads.into_iter().flat_map(|thread| thread.join().expect("no thread panicked")).collect()
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
