//! Where the agents keep their files in a plan's homes, and which of those places exist.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};
use tokledger_adapters::Adapter;

use super::Plan;

pub(super) struct Roots<'a> {
    pub plan: &'a Plan,
    /// Those of the plan's agents.
    pub adapters: Vec<&'static dyn Adapter>,
    /// Each agent's places, with an index into `present` for those that exist.
    pub named: Vec<(&'static str, PathBuf, Option<usize>)>,
    /// In the order of their paths.
    pub present: Vec<SharedRoot>,
}

/// Several formats can share a folder, which is then walked once.
#[derive(Default)]
pub(super) struct SharedRoot {
    pub path: PathBuf,
    pub depth: usize,
    pub adapters: Vec<&'static dyn Adapter>,
}

impl<'a> Roots<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let is_wanted = |adapter: &&dyn Adapter| {
            plan.agents.is_empty() || plan.agents.iter().any(|id| id == adapter.format().agent.id)
        };
        let adapters: Vec<_> = tokledger_adapters::adapters().filter(is_wanted).collect();
        let (mut shared, mut named) = (FxHashMap::<PathBuf, SharedRoot>::default(), Vec::new());
        for &adapter in &adapters {
            for root in plan.homes.iter().flat_map(|home| adapter.roots(home)) {
                named.push((adapter.format().agent.id, root.path.clone()));
                let shared = shared.entry(root.path).or_default();
                shared.depth = root.depth.max(shared.depth);
                shared.adapters.push(adapter);
            }
        }
        let present = shared.into_iter().filter(|(path, _)| !path.try_exists().is_ok_and(|exists| !exists));
        let mut present: Vec<_> = present.map(|(path, root)| SharedRoot { path, ..root }).collect();
        present.sort_by(|left, right| left.path.cmp(&right.path));

        let mut listed = FxHashSet::default();
        let with_index = |(agent, path): &(_, PathBuf)| {
            (*agent, path.clone(), present.binary_search_by(|root| root.path.cmp(path)).ok())
        };
        let named = named.iter().filter(|place| listed.insert(*place)).map(with_index).collect();
        Self { plan, adapters, named, present }
    }
}
