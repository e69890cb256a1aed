//! Puts a price on usage: the user's own, then the agent's recorded cost, then the catalogues'.

mod catalogue;
mod discounts;
mod family;
mod feed;
mod listing;
mod rates;
mod sellers;
mod spellings;

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

pub use catalogue::{Catalogues, update_file_name};
use discounts::Discounts;
pub use family::family;
pub use feed::validate;
use listing::Listing;
pub use rates::{Doubt, Quote, Rates};
use rustc_hash::FxHashMap;
pub use sellers::{biller_by, biller_named, runs_locally};
use tokledger_adapters::{Claim, Context, Key, Usage};

use crate::config::{Config, UserPrice};

/// Raised whenever the same inputs would give another price, so that cached prices are dropped.
const RULES_VERSION: u32 = 3;

/// No long-context tier starts lower, so a recorded cost up to here needs no catalogue.
const SHORT_INPUT: u64 = 32_000;

/// How near a recorded cost must be to the short-context amount to be taken for it. An agent may
/// charge for reasoning that it does not store.
const FLAT_TOLERANCE: f64 = 0.05;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Recorded,
    Computed,
    Estimated,
}

impl Basis {
    pub fn name(self) -> &'static str {
        match self {
            Self::Recorded => "recorded",
            Self::Computed => "computed",
            Self::Estimated => "estimated",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Price {
    pub nano_usd: u64,
    /// Before the user's discounts.
    pub list_nano_usd: u64,
    pub basis: Basis,
}

impl Price {
    fn listed(nano_usd: u64, basis: Basis) -> Self {
        Self { nano_usd, list_nano_usd: nano_usd, basis }
    }
}

/// Takes every amount from one source, so that the two can be compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum CostSource {
    /// Only what the agents stored
    Recorded,
    /// Only tokens times rates
    Computed,
}

pub enum RateSource {
    User,
    /// With the seller and model of the entry. A model that is free by its name has none.
    Catalogue(Option<String>),
}

/// A model's rates at one moment.
pub struct Schedule {
    pub source: RateSource,
    pub base: Quote,
    /// Ascending. A request with more input than the threshold takes these rates for all its tokens.
    pub long_context: Vec<(u64, Quote)>,
}

/// For one model, by provider.
type Listings = BTreeMap<String, Arc<Listing>>;

/// It can be shared between threads.
pub struct Pricer {
    user_prices: Vec<UserPrice>,
    aliases: BTreeMap<String, String>,
    discounts: Discounts,
    pub catalogues: Catalogues,
    listings: RwLock<FxHashMap<String, Listings>>,
    version: String,
    pub only: Option<CostSource>,
}

impl Pricer {
    pub fn new(config: &Config, only: Option<CostSource>) -> Self {
        let catalogues = Catalogues::new(config.catalogue.as_deref());
        let discounts = Discounts::new(config);
        let own = format!("{:?} {:?} {discounts:?}", config.prices, config.aliases);
        Self {
            user_prices: config.prices.clone(),
            aliases: config.aliases.clone(),
            version: Key::of(&[&RULES_VERSION, &catalogues.version(), &own]).to_string(),
            discounts,
            catalogues,
            listings: RwLock::default(),
            only,
        }
    }

    /// Changes whenever any price could. `None` for a one-off comparison, which is not worth caching.
    pub fn version(&self) -> Option<&str> {
        self.only.is_none().then_some(&self.version)
    }

    pub fn price(&self, claim: &Claim<Usage>) -> Option<Price> {
        let price = self.price_unchecked(claim)?;
        let is_checked = price.basis == Basis::Recorded && self.only.is_none();
        let price = is_checked.then(|| self.with_missed_tier(claim, price)).flatten().unwrap_or(price);
        let paid =
            self.discounts.share_paid(claim).map(|share| (price.nano_usd as f64 * share).round() as u64);
        Some(Price { nano_usd: paid.unwrap_or(price.nano_usd), ..price })
    }

    /// Takes a trusted recorded cost as it is, so that no catalogue decides which amounts are recorded ones.
    pub fn price_unchecked(&self, claim: &Claim<Usage>) -> Option<Price> {
        let usage = &claim.fact;
        let recorded = usage.cost.map(|cost| {
            Price::listed(cost.nano_usd, if cost.rough { Basis::Estimated } else { Basis::Recorded })
        });
        let trusted = recorded.filter(|price| price.basis == Basis::Recorded);
        let by_user = || self.user_quote(claim)?.price(usage);
        let by_catalogue = || self.listed_quote(claim, size(usage))?.price(usage);
        match self.only {
            Some(CostSource::Recorded) => recorded,
            Some(CostSource::Computed) => by_user().or_else(by_catalogue),
            None => by_user().or(trusted).or_else(by_catalogue).or(recorded),
        }
    }

    /// Agents that work out a cost from one rate a model miss the long-context tier. Such a cost is
    /// told by being the short-context amount. The seller may really have charged that, hence the estimate.
    fn with_missed_tier(&self, claim: &Claim<Usage>, recorded: Price) -> Option<Price> {
        let input = Some(size(&claim.fact)).filter(|input| *input > SHORT_INPUT)?;
        let amount = |input| Some(self.listed_quote(claim, input)?.rates.nano_usd(&claim.fact));
        let (flat, tiered) = (amount(0)?, amount(input)?);
        let is_flat = |amount: u64| amount.abs_diff(flat) as f64 <= FLAT_TOLERANCE * flat as f64;
        (is_flat(recorded.nano_usd) && !is_flat(tiered)).then_some(Price::listed(tiered, Basis::Estimated))
    }

    /// The rates that tokens would be priced at, whether or not a recorded cost counts instead.
    pub fn rates(&self, claim: &Claim<Usage>) -> Option<Rates> {
        let rates = self.list_rates(claim)?;
        Some(self.discounts.share_paid(claim).map_or(rates, |share| rates.times(share)))
    }

    /// The same, before discounts.
    pub fn list_rates(&self, claim: &Claim<Usage>) -> Option<Rates> {
        let quote = self.user_quote(claim).or_else(|| self.listed_quote(claim, size(&claim.fact)));
        quote.map(|quote| quote.rates)
    }

    /// The rates for a context's model at one moment, and who set them.
    pub fn schedule(&self, context: &Context, millis: i64) -> Option<Schedule> {
        if let Some(price) = self.user_price(context, millis) {
            let base = Quote::sure(Rates::of_user(price));
            return Some(Schedule { source: RateSource::User, base, long_context: Vec::new() });
        }
        let listing = self.listing(context)?;
        let (base, entry) = listing.quote(context, millis, 0)?;
        let (mut long_context, mut last) = (Vec::new(), base.rates);
        for &threshold in &listing.thresholds {
            let (quote, _) = listing.quote(context, millis, threshold.saturating_add(1))?;
            if std::mem::replace(&mut last, quote.rates) != quote.rates {
                long_context.push((threshold, quote));
            }
        }
        let source = RateSource::Catalogue(entry.map(|entry| entry.listed_as.clone()));
        Some(Schedule { source, base, long_context })
    }

    /// Whether one of the user's prices is for this context's model, by its name or by its alias.
    pub fn is_for(&self, price: &UserPrice, context: &Context) -> bool {
        self.names(context).any(|model| names_usage(price, model, context))
    }

    /// The model's own name, and then its alias.
    fn names<'a>(&'a self, context: &'a Context) -> impl Iterator<Item = &'a String> {
        context.model.iter().flat_map(|model| std::iter::once(model).chain(self.aliases.get(model)))
    }

    /// The model's own name beats its alias, a named provider beats none, and the latest date wins.
    fn user_price(&self, context: &Context, millis: i64) -> Option<&UserPrice> {
        self.names(context).find_map(|model| {
            let applies = |price: &&UserPrice| {
                names_usage(price, model, context) && price.since.is_none_or(|since| since.0 <= millis)
            };
            self.user_prices
                .iter()
                .filter(applies)
                .max_by_key(|price| (price.provider.is_some(), price.since))
        })
    }

    /// The user gives rates for tokens only, so searches keep their listed fee.
    fn user_quote(&self, claim: &Claim<Usage>) -> Option<Quote> {
        let mut rates = Rates::of_user(self.user_price(&claim.context, claim.time.millis)?);
        if claim.fact.searches > 0 {
            rates.search = self.listed_quote(claim, 0).and_then(|quote| quote.rates.search);
        }
        Some(Quote::sure(rates))
    }

    fn listed_quote(&self, claim: &Claim<Usage>, input: u64) -> Option<Quote> {
        self.listing(&claim.context)?.next_quote(&claim.context, claim.time.millis, input)
    }

    fn listing(&self, context: &Context) -> Option<Arc<Listing>> {
        let (provider, model) = (context.provider.as_deref(), context.model.as_deref()?);
        let key = provider.unwrap_or_default();
        let listings = self.listings.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(listing) = listings.get(model).and_then(|listings| listings.get(key)) {
            return Some(Arc::clone(listing));
        }
        drop(listings);
        let alias = self.aliases.get(model).map(String::as_str);
        let name = alias.unwrap_or(model).to_ascii_lowercase();
        let listing = Arc::new(self.catalogues.listing(provider, &name, alias.is_some()));
        let mut listings = self.listings.write().unwrap_or_else(PoisonError::into_inner);
        listings.entry(model.to_owned()).or_default().insert(key.to_owned(), Arc::clone(&listing));
        Some(listing)
    }
}

fn names_usage(price: &UserPrice, model: &str, context: &Context) -> bool {
    let is_used = |own: &String| context.provider.as_ref().is_some_and(|used| own.eq_ignore_ascii_case(used));
    price.model.eq_ignore_ascii_case(model) && price.provider.as_ref().is_none_or(is_used)
}

/// The input that selects a long-context tier. The size of a sum says nothing of the size of its requests.
fn size(usage: &Usage) -> u64 {
    usage.tokens.input.filter(|_| !usage.summed).unwrap_or(0)
}

#[cfg(test)]
mod tests;
