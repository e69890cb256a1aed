//! The ledger's side: its usage, sorted into the places that the bills have.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashMap;
use tokledger_adapters::bills::{DAY_MILLIS, Figures};
use tokledger_adapters::{Billing, Tokens, Usage};

use super::requests::Found;
use crate::Result;
use crate::bills::{Billed, Place, Subject};
use crate::pricing::{Basis, Price, Rates};
use crate::query::{Selection, Totals};

#[derive(Debug, Clone, Default)]
pub struct Used {
    pub totals: Totals,
    /// The model's family, and one of its names as an agent wrote it.
    pub model: Option<String>,
    pub written: Option<String>,
    pub agents: BTreeSet<String>,
    /// The list rates of one of its requests.
    pub rates: Option<Rates>,
    cache_write_1h: u64,
    /// Fees for searches, which a bill has apart from their model: they leave that row and join this.
    /// And what a plan's allowance left to pay.
    moved_nano_usd: i64,
    /// What each session on a plan has recorded: nano-dollars of credits, and thousandths of premium requests.
    on_plan: BTreeMap<String, [u64; 2]>,
}

impl Used {
    /// `None` if there is usage, and none of it has a cost.
    pub fn nano_usd(&self) -> Option<i64> {
        let cost = self.totals.cost.get().or((self.totals.observations == 0).then_some(0))?;
        Some(self.moved_nano_usd.saturating_add_unsigned(cost))
    }

    pub fn tokens(&self) -> Tokens {
        let totals = &self.totals;
        let known = |sum: crate::Sum| sum.get().or((totals.observations == 0).then_some(0));
        Tokens {
            input: known(totals.input),
            cache_read: known(totals.cache_read),
            cache_write: known(totals.cache_write),
            cache_write_1h: Some(self.cache_write_1h),
            output: known(totals.output),
            ..Tokens::default()
        }
    }

    /// Charges for the usage on a plan, less the allowance that the bill gives. `None` unless each session has
    /// recorded the bill's unit.
    pub(super) fn charge_overage(&mut self, bill: &Figures) -> Option<u64> {
        let (gross, net) = bill.list_nano_usd.zip(bill.nano_usd).filter(|(_, net)| *net > 0)?;
        let recorded = |unit: usize| {
            let sessions = || self.on_plan.values().map(|units| units[unit]);
            sessions().reduce(u64::saturating_add).filter(|_| sessions().all(|count| count > 0))
        };
        let worth = match bill.premium_thousandths {
            None => i128::from(recorded(0)?),
            Some(billed) => (i128::from(recorded(1)?) * i128::from(gross)).checked_div(billed.into())?,
        };
        let allowance = gross.saturating_sub(net).max(0);
        let overage = i64::try_from(worth).ok()?.saturating_sub(allowance).max(0);
        self.moved_nano_usd = self.moved_nano_usd.saturating_add(overage);
        Some(overage.cast_unsigned())
    }

    fn add_plan_usage(&mut self, session: String, more: [u64; 2]) {
        let units = self.on_plan.entry(session).or_default();
        *units = [0, 1].map(|unit| units[unit].saturating_add(more[unit]));
    }

    fn add(&mut self, other: Self) {
        other.on_plan.into_iter().for_each(|(session, units)| self.add_plan_usage(session, units));
        self.totals += other.totals;
        self.agents.extend(other.agents);
        self.cache_write_1h = self.cache_write_1h.saturating_add(other.cache_write_1h);
    }
}

/// The usage that no bill can be held against.
#[derive(Debug, Default)]
pub struct SetApart {
    /// By provider: the days that no bill covers, with their usage.
    pub uncovered: BTreeMap<String, (BTreeSet<i64>, Totals)>,
    /// By provider.
    pub paid_by_plan: BTreeMap<String, Totals>,
    /// Local models, and those that nothing is known of.
    pub without_biller: Totals,
}

pub(super) fn millis_of(days: &RangeInclusive<i64>) -> Range<i64> {
    days.start() * DAY_MILLIS..(days.end() + 1) * DAY_MILLIS
}

/// What is set apart is only that of `days`, and of the providers that are wanted.
pub(super) fn by_place(
    selection: &Selection,
    billed: &Billed,
    found: &Found,
    days: &RangeInclusive<i64>,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Result<(BTreeMap<Place, Used>, SetApart)> {
    let (pricer, aliases) = (selection.snapshot.pricer, &selection.snapshot.config().aliases);
    let (mut all, mut apart) = (BTreeMap::<Place, Used>::new(), SetApart::default());
    let (mut subjects, billers) = (FxHashMap::default(), billers_by_session(selection));
    selection.records::<Usage>(|group, record| {
        let (claim, context) = (&record.claim, group.context());
        let (day, price) = (claim.time.millis.div_euclid(DAY_MILLIS), pricer.price(claim));
        let subject: &Subject = subjects.entry(&context.model).or_insert_with(|| match &context.model {
            Some(model) => Subject::of_model(aliases.get(model).unwrap_or(model)),
            None => Subject::UnnamedModel,
        });
        let own = |provider: &str| Place { provider: provider.to_owned(), subject: subject.clone(), day };
        let through_proxy = |place: Place| billed.proxies.get(&place).map_or(place, |proxy| own(proxy));
        let named_proxy = || {
            context
                .provider
                .as_deref()
                .filter(|name| name.eq_ignore_ascii_case("litellm"))
                .map(|_| own("litellm"))
        };
        // Usage that names neither, such as a total's remainder, went where the rest of its session did.
        let of_session = || {
            let is_unnamed = context.model.is_none() && context.provider.is_none();
            *billers.get(&group.session()).filter(|_| is_unnamed)?
        };
        let biller = group.biller.as_deref().or_else(of_session);
        let place = found.get(&claim.key).cloned().or_else(|| biller.map(own).map(through_proxy));
        let Some(mut place) = place.or_else(named_proxy) else {
            if days.contains(&day) {
                apart.without_biller += Totals::of(&record, price);
            }
            return;
        };
        let billed_day =
            billed.days.get(&(place.provider.clone(), place.day)).filter(|day| day.covers(&context.agent));
        let is_shown = days.contains(&place.day) && is_wanted(&place.provider);
        let mut totals = Totals::of(&record, price);
        // A request that a bill of metered usage has was not paid for by a plan, whatever the config says.
        let lists_plan_usage = billed_day.is_some_and(|day| day.lists_plan_usage);
        if group.billing == Some(Billing::Subscription)
            && (lists_plan_usage || !found.contains_key(&claim.key))
        {
            if is_shown {
                *apart.paid_by_plan.entry(place.provider.clone()).or_default() += totals;
            }
            if !lists_plan_usage {
                return;
            }
            totals =
                Totals::of(&record, Some(Price { nano_usd: 0, list_nano_usd: 0, basis: Basis::Recorded }));
        }
        let Some(billed_day) = billed_day else {
            if is_shown {
                let (days, sum) = apart.uncovered.entry(place.provider).or_default();
                days.insert(place.day);
                *sum += totals;
            }
            return;
        };

        let mut fee = 0;
        if claim.fact.searches > 0
            && totals.cost.get() > Some(0)
            && billed_day.charges.contains_key(&Subject::Other)
        {
            let each = pricer.rates(claim).and_then(|rates| rates.search).unwrap_or(0.0);
            fee = (f64::from(claim.fact.searches) * each * 1e9).round() as i64;
            let other = all.entry(Place { subject: Subject::Other, ..place.clone() }).or_default();
            other.moved_nano_usd = other.moved_nano_usd.saturating_add(fee);
        }
        let is_own_name = place.subject == *subject;
        if billed_day.is_unsplit {
            place.subject = Subject::AllModels;
        }
        let used = all.entry(place).or_default();
        used.totals += totals;
        if group.billing == Some(Billing::Subscription) && lists_plan_usage {
            let credits = claim.fact.cost.map_or(0, |cost| cost.nano_usd);
            used.add_plan_usage(
                group.session().1.to_owned(),
                [credits, claim.fact.premium_thousandths.into()],
            );
        }
        used.moved_nano_usd = used.moved_nano_usd.saturating_sub(fee);
        used.cache_write_1h =
            used.cache_write_1h.saturating_add(claim.fact.tokens.cache_write_1h.unwrap_or(0));
        if !used.agents.contains(&context.agent) {
            used.agents.insert(context.agent.clone());
        }
        if used.written.is_none() {
            used.written.clone_from(&context.model);
            used.model = group.family.as_deref().filter(|_| is_own_name).map(str::to_owned);
            used.rates = pricer.list_rates(claim).filter(|_| !billed_day.is_unsplit && !lists_plan_usage);
        }
    })?;
    place_unnamed(&mut all, billed);
    Ok((all, apart))
}

/// `None` for a session that has several, or a model without one.
fn billers_by_session<'a>(selection: &Selection<'a>) -> FxHashMap<(&'a str, &'a str), Option<&'a str>> {
    let mut billers = FxHashMap::default();
    for &group in selection.groups.iter().filter(|group| group.context().model.is_some()) {
        let biller = group.biller.as_deref();
        let only = billers.entry(group.session()).or_insert(biller);
        *only = biller.filter(|_| *only == biller);
    }
    billers
}

/// Usage without a model joins the day's only model, or the one whose tokens it makes up exactly.
fn place_unnamed(all: &mut BTreeMap<Place, Used>, billed: &Billed) {
    let unnamed: Vec<_> = all.extract_if(.., |place, _| place.subject == Subject::UnnamedModel).collect();
    for (place, used) in unnamed {
        let charges =
            billed.days.get(&(place.provider.clone(), place.day)).into_iter().flat_map(|day| &day.charges);
        let models: Vec<_> = charges.filter(|(subject, _)| **subject != Subject::Other).collect();
        let at = |subject: &Subject| Place { subject: subject.clone(), ..place.clone() };
        let makes_up = |subject: &Subject, tokens: Option<u64>| {
            let own = all.get(&at(subject)).and_then(|own| own.totals.tokens_at_least()).unwrap_or(0);
            tokens.is_some() && tokens == used.totals.tokens_at_least().map(|more| more.saturating_add(own))
        };
        let home = models
            .iter()
            .find(|(subject, charge)| models.len() == 1 || makes_up(subject, charge.figures.tokens()));
        let place = home.map_or_else(|| place.clone(), |(subject, _)| at(subject));
        all.entry(place).or_default().add(used);
    }
}
