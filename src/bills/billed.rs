//! What all the bills say of some days, with each charge counted once.
//!
//! Accounts add up. Within one, exports describe the same spend: the fullest speaks for a day's dollars,
//! and the fullest for its tokens.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use tokledger_adapters::bills::{BillFormat, DAY_MILLIS, Figures, Line, Standing};

use super::{Bill, models};
use crate::Result;
use crate::ledger::Snapshot;
use crate::pricing::biller_named;

/// What a charge is for.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// By its likeness.
    Model(String),
    /// The bill does not split its day by model.
    AllModels,
    /// Usage whose model the agent did not store. No bill has it.
    UnnamedModel,
    Other,
}

impl Subject {
    pub fn of_model(model: &str) -> Self {
        Self::Model(models::likeness(model))
    }
}

/// Where a charge stands among the bills.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub provider: String,
    pub subject: Subject,
    /// Counted from 1970, in UTC.
    pub day: i64,
}

#[derive(Debug, Clone, Default)]
pub struct Charge {
    pub figures: Figures,
    /// The models or items, as the bills spell them.
    pub names: BTreeSet<String>,
    /// Some account's bills give only the other of the two.
    pub lacks_dollars: bool,
    pub lacks_tokens: bool,
}

impl Charge {
    fn add(&mut self, other: Self) {
        self.figures += other.figures;
        self.names.extend(other.names);
        self.lacks_dollars |= other.lacks_dollars;
        self.lacks_tokens |= other.lacks_tokens;
    }

    fn fullness(&self) -> (Option<i64>, Option<u64>) {
        (self.figures.list_nano_usd.or(self.figures.nano_usd), self.figures.tokens())
    }
}

type Charges = BTreeMap<Subject, Charge>;

#[derive(Debug, Default)]
pub struct BilledDay {
    pub charges: Charges,
    pub has_dollars: bool,
    pub has_tokens: bool,
    pub is_unsplit: bool,
    /// It rests on a provider's estimate or a proxy's prices.
    pub is_estimate: bool,
    pub lists_plan_usage: bool,
    /// Whose usage its bills have. `None` is every agent.
    agents: BTreeSet<Option<&'static str>>,
}

#[derive(Default)]
pub struct Billed {
    /// Every provider's day that a bill covers.
    pub days: BTreeMap<(String, i64), BilledDay>,
    /// The proxy that served a provider's model on a day for which that provider has no bill.
    pub proxies: BTreeMap<Place, &'static str>,
}

/// What the exports of one format say of one day of one account.
struct View {
    format: &'static BillFormat,
    has_dollars: bool,
    has_tokens: bool,
    is_unsplit: bool,
    charges: Charges,
}

impl Billed {
    /// `each_request` is told of every single request, and where it is counted.
    pub fn of(
        rows: &Snapshot,
        bills: &[Bill],
        days: &RangeInclusive<i64>,
        mut each_request: impl FnMut(&Line, Place),
    ) -> Result<Self> {
        // Proxies come last, since a provider's own bill stands in place of their lines.
        let mut accounts: BTreeMap<_, BTreeMap<_, Vec<&Bill>>> = BTreeMap::new();
        for bill in bills {
            let account = (bill.format.standing == Standing::Proxy, bill.format.provider, bill.account());
            let kind = (bill.format.id, bill.has(|file| file.has_models));
            accounts.entry(account).or_default().entry(kind).or_default().push(bill);
        }
        let mut billed = Self::default();
        for ((_, provider, _), kinds) in accounts {
            let mut views: BTreeMap<i64, Vec<View>> = BTreeMap::new();
            for bills in kinds.values() {
                for (day, view) in billed.views(rows, bills, days, &mut each_request)? {
                    views.entry(day).or_default().push(view);
                }
            }
            for (day, views) in views {
                billed.days.entry((provider.to_owned(), day)).or_default().add_account(views);
            }
        }
        Ok(billed)
    }

    /// For bills of one format and account. Single requests are joined by id, and of sums the greater stands.
    fn views(
        &mut self,
        rows: &Snapshot,
        bills: &[&Bill],
        days: &RangeInclusive<i64>,
        each_request: &mut impl FnMut(&Line, Place),
    ) -> Result<BTreeMap<i64, View>> {
        let (format, has) = (bills[0].format, |what| bills.iter().any(|bill| bill.has(what)));
        let (has_dollars, has_tokens) = (has(|file| file.has_dollars), has(|file| file.has_tokens));
        let (is_idle, has_models) = (!has_dollars && !has_tokens, has(|file| file.has_models));
        let view = || View {
            format,
            has_dollars: has_dollars || is_idle,
            has_tokens: has_tokens || is_idle,
            is_unsplit: !has_models && !is_idle,
            charges: Charges::new(),
        };
        let covered =
            bills.iter().flat_map(|bill| bill.days().0.max(*days.start())..=bill.days().1.min(*days.end()));
        let mut views: BTreeMap<i64, View> = covered.map(|day| (day, view())).collect();

        let mut sums = BTreeMap::<_, Charge>::new();
        let mut add = |source: Option<usize>, line: Line| {
            let subject = match (&line.model, &line.item) {
                (Some(model), _) => Subject::of_model(model),
                (None, None) if !has_models => Subject::AllModels,
                (None, _) => Subject::Other,
            };
            let place = self.route(format, &line, subject);
            if line.request.is_some() {
                each_request(&line, place.clone());
            }
            if place.provider == format.provider {
                let names = line.model.or(line.item).into_iter().collect();
                let charge = Charge { figures: line.figures, names, ..Charge::default() };
                sums.entry((place.day, place.subject, source)).or_default().add(charge);
            }
        };
        let files: Vec<_> = bills.iter().flat_map(|bill| &bill.files).collect();
        rows.bill_requests(&files, days, |line| add(None, line))?;
        for (index, bill) in bills.iter().enumerate() {
            rows.bill_sums(&Vec::from_iter(&bill.files), days, |line| add(Some(index), line))?;
        }
        for ((day, subject, _), charge) in sums {
            let charges = &mut views.entry(day).or_insert_with(view).charges;
            if charges.get(&subject).is_none_or(|other| charge.fullness() >= other.fullness()) {
                charges.insert(subject, charge);
            }
        }
        Ok(views)
    }

    fn route(&mut self, format: &'static BillFormat, line: &Line, subject: Subject) -> Place {
        let place =
            Place { provider: format.provider.to_owned(), subject, day: line.millis.div_euclid(DAY_MILLIS) };
        let Some(upstream) = line.upstream.as_deref().map(biller_named) else { return place };
        let is_billed = self.days.contains_key(&(upstream.clone(), place.day));
        let at_upstream = Place { provider: upstream, ..place.clone() };
        if is_billed {
            return at_upstream;
        }
        self.proxies.insert(at_upstream, format.provider);
        place
    }
}

impl BilledDay {
    pub fn covers(&self, agent: &str) -> bool {
        self.agents.iter().any(|only| only.is_none_or(|only| only == agent))
    }

    fn add_account(&mut self, mut views: Vec<View>) {
        if views.iter().any(|view| view.format.standing != Standing::Estimate) {
            views.retain(|view| view.format.standing != Standing::Estimate);
        }
        let dollars = fullest_in_dollars(&views);
        let tokens = (views.iter().filter(|view| view.has_tokens))
            .max_by_key(|view| (view.sum().figures.tokens(), !view.is_unsplit, !view.has_dollars));
        let chosen = || dollars.into_iter().chain(tokens);
        self.has_dollars |= dollars.is_some();
        self.has_tokens |= tokens.is_some();
        self.is_unsplit |= chosen().any(|view| view.is_unsplit);
        self.is_estimate |=
            chosen().any(|view| matches!(view.format.standing, Standing::Estimate | Standing::Proxy));
        self.lists_plan_usage |= chosen().any(|view| view.format.lists_plan_usage);
        self.agents.extend(chosen().map(|view| view.format.only_agent));

        let of = |view: Option<&View>| {
            folded(view.map(|view| view.charges.clone()).unwrap_or_default(), self.is_unsplit)
        };
        let (priced, counted) = (of(dollars), of(tokens));
        self.charges = folded(std::mem::take(&mut self.charges), self.is_unsplit);
        for subject in BTreeSet::from_iter(priced.keys().chain(counted.keys())) {
            let [priced, counted] =
                [&priced, &counted].map(|charges| charges.get(subject).cloned().unwrap_or_default());
            let Figures { nano_usd, list_nano_usd, rounding_nano_usd, premium_thousandths, .. } =
                priced.figures;
            let figures = Figures {
                nano_usd,
                list_nano_usd,
                rounding_nano_usd,
                premium_thousandths,
                ..counted.figures
            };
            self.charges.entry(subject.clone()).or_default().add(Charge {
                figures,
                names: &priced.names | &counted.names,
                lacks_dollars: nano_usd.is_none(),
                lacks_tokens: figures.tokens().is_none() || figures.uncounted > 0,
            });
        }
    }
}

/// Of those that are as full as any but for rounding, the most detailed and exact.
fn fullest_in_dollars(views: &[View]) -> Option<&View> {
    let range = |view: &View| {
        let sum = view.sum();
        let (amount, rounding) = (sum.fullness().0.unwrap_or(0), sum.figures.rounding_nano_usd);
        (amount.saturating_sub(rounding), amount.saturating_add(rounding))
    };
    let priced = || views.iter().filter(|view| view.has_dollars);
    let floor = priced().filter(|view| !view.charges.is_empty()).map(|view| range(view).0).max();
    let full =
        priced().filter(|view| floor.is_none_or(|floor| !view.charges.is_empty() && range(view).1 >= floor));
    full.max_by_key(|view| (!view.is_unsplit, view.format.standing))
}

fn folded(charges: Charges, is_unsplit: bool) -> Charges {
    let mut folded = Charges::new();
    for (subject, charge) in charges {
        let subject = if is_unsplit && subject != Subject::Other { Subject::AllModels } else { subject };
        folded.entry(subject).or_default().add(charge);
    }
    folded
}

impl View {
    fn sum(&self) -> Charge {
        let mut sum = Charge::default();
        self.charges.values().for_each(|charge| sum.figures += charge.figures);
        sum
    }
}
