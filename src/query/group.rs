//! The records that share a context, with the names that reports know them by.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use tokledger_adapters::{Billing, Context, Repositories};

use super::closing::ClosedUsage;
use super::selection::ALL_TIME;
use super::{Snapshot, billing, folders};
use crate::config::{Config, Projects, Settings};
use crate::ledger::StoredContext;
use crate::pricing;

/// Subagents nest a few levels at most. The limit ends a cycle in damaged data.
const MAX_NESTING: usize = 16;

#[derive(Clone)]
pub struct Group {
    /// Its context, as the ledger has it.
    pub stored: StoredContext,
    /// It has the context's records of these instants: all, unless a plan begins or ends. Read them through
    /// a selection, which knows this.
    pub millis: Range<i64>,
    /// Its name under `[projects]`, or else its repository or its folder, in one spelling.
    pub project: Option<String>,
    /// Only if its folder is a worktree that an agent made.
    pub repository: Option<String>,
    /// The session that the user started: its own, or the one above it if it is a subagent.
    pub root_session: String,
    pub biller: Option<Arc<str>>,
    /// The biller was told from the model's name, for want of a known provider.
    pub is_biller_assumed: bool,
    /// Whose machine it is, by `[people]`.
    pub person: Option<Arc<str>>,
    pub team: Option<Arc<str>>,
    pub family: Option<Arc<str>>,
    pub billing: Option<Billing>,
    /// An index into the config's plans.
    pub plan: Option<usize>,
    /// Only for usage as a closing has it, whose labels and sums are these and not the ledger's.
    pub closed: Option<Arc<ClosedUsage>>,
}

impl Group {
    pub fn context(&self) -> &Arc<Context> {
        &self.stored.context
    }

    /// Tells sessions apart: two agents can use one id.
    pub fn session(&self) -> (&str, &str) {
        (&self.context().agent, &self.root_session)
    }

    /// What filters would see of usage that is not in the ledger yet.
    pub fn of_unstored(contexts: &[&Arc<Context>], snapshot: &Snapshot) -> Vec<Self> {
        let mut unstored: Vec<_> = contexts.iter().map(|context| StoredContext::unstored(context)).collect();
        for stored in &mut unstored {
            Arc::make_mut(&mut stored.provenance).machine = snapshot.config().machine();
        }
        let mut groups = Self::all(&unstored, snapshot.settings);
        groups.retain(|group| group.millis.contains(&snapshot.now));
        // A hook is not told how its session is paid for.
        for group in groups.iter_mut().filter(|group| group.billing.is_none()) {
            let is_current =
                |own: &&Self| own.session() == group.session() && own.millis.contains(&snapshot.now);
            group.billing = snapshot.groups.iter().rev().filter(is_current).find_map(|own| own.billing);
        }
        groups
    }

    /// Those of `millis` that are its own.
    pub fn within(&self, millis: &Range<i64>) -> Range<i64> {
        self.millis.start.max(millis.start)..self.millis.end.min(millis.end)
    }

    pub(super) fn all(stored: &[StoredContext], settings: &Settings) -> Vec<Self> {
        let (config, mut families) = (&settings.config, FxHashMap::default());
        let mut parents: FxHashMap<(&str, &str), &str> = FxHashMap::default();
        for context in stored.iter().map(|stored| &stored.context) {
            if let Some(parent) = context.parent_session.as_deref() {
                let known = parents.entry((&context.agent, &context.session)).or_insert(parent);
                *known = parent.min(known);
            }
        }
        let (mut billers, mut owners) = (FxHashMap::default(), FxHashMap::default());
        let projects = projects_of(stored, config);
        let mut groups = Vec::with_capacity(stored.len());
        for stored in stored {
            let context = &*stored.context;
            let (agent, session) = (context.agent.as_str(), context.session.as_str());
            let lineage =
                std::iter::successors(Some(session), |session| parents.get(&(agent, *session)).copied());
            let (biller, is_biller_assumed) = billers
                .entry((&context.provider, &context.model))
                .or_insert_with(|| match pricing::biller_by(&config.billers, context) {
                    Some((biller, is_assumed)) => (Some(Arc::from(biller)), is_assumed),
                    None => (None, false),
                })
                .clone();
            let machine = &stored.provenance.machine;
            let owner = || match config.people.owner_of(machine) {
                Some((name, person)) => (Some(Arc::from(name)), person.team.as_deref().map(Arc::from)),
                None => (None, None),
            };
            let (person, team) = owners.entry(machine).or_insert_with(owner).clone();
            let (project, repository) =
                context.project.as_deref().map(|folder| projects[folder].clone()).unzip();
            groups.push(Self {
                stored: stored.clone(),
                project,
                repository: repository.flatten().map(Into::into),
                root_session: lineage.take(MAX_NESTING).last().unwrap_or(session).to_owned(),
                biller,
                is_biller_assumed,
                person,
                team,
                family: context.model.as_ref().map(|model| {
                    let family = || pricing::family(config.aliases.get(model).unwrap_or(model)).into();
                    Arc::clone(families.entry(model).or_insert_with(family))
                }),
                millis: ALL_TIME,
                billing: context.billing,
                plan: None,
                closed: None,
            });
        }
        billing::settle(groups, settings)
    }
}

/// By folder: the name of its project and, if it is a worktree, its repository.
fn projects_of<'a>(
    stored: &'a [StoredContext],
    config: &Config,
) -> FxHashMap<&'a str, (String, Option<&'a str>)> {
    let all: FxHashSet<_> = stored.iter().filter_map(|stored| stored.context.project.as_deref()).collect();
    let (mut projects, repositories) =
        (Projects::new(&config.projects), Repositories::among(all.iter().copied()));
    let spellings =
        folders::spellings(all.iter().flat_map(|&folder| [Some(folder), repositories.of(folder)]).flatten());
    let spelled = |folder| spellings.get(folder).cloned().unwrap_or_else(|| vec![folder]);
    let project = |&folder: &&'a str| {
        let repository = repositories.of(folder);
        let mut folders = std::iter::once(folder).chain(repository).flat_map(spelled);
        let name = folders.find_map(|folder| projects.name_of(folder));
        (folder, (name.unwrap_or(spelled(repository.unwrap_or(folder))[0]).to_owned(), repository))
    };
    all.iter().map(project).collect()
}
