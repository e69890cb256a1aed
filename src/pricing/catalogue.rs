//! Rates from the genai-prices catalogue. It answers with prices, not rates, so they are found by
//! pricing probes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use genai_prices::{Calculator, PriceCalculation, PriceRequest, Usage, UsageKey};
use rustc_hash::FxHashMap;
use tokledger_adapters::Context;

use super::{Editions, Rates, Schedule, spellings};

/// Rates change at midnight or, for off-peak prices, on the half hour.
pub(super) const STEP_MILLIS: i64 = 30 * 60 * 1000;

const SMALL: u64 = 1_000;
const HUGE: u64 = 1 << 30;

/// `None` for a model that the catalogue lacks.
type Listing = Option<Rc<Model>>;

pub(super) struct Catalogue {
    pub editions: Editions,
    models: RefCell<FxHashMap<[Option<String>; 3], Listing>>,
    /// Observations come grouped by context.
    latest: RefCell<Option<(Arc<Context>, Listing)>>,
}

type Aliases = BTreeMap<String, String>;

impl Catalogue {
    pub fn new(editions: Editions) -> Self {
        Self { editions, models: RefCell::default(), latest: RefCell::default() }
    }

    pub fn stamp(&self) -> &str {
        self.editions.stamp()
    }

    pub fn schedule(&self, context: &Arc<Context>, aliases: &Aliases, millis: i64) -> Option<Rc<Schedule>> {
        self.listing(context, aliases)?.schedule(millis.div_euclid(STEP_MILLIS))
    }

    pub fn listed_as(&self, context: &Arc<Context>, aliases: &Aliases) -> Option<String> {
        let price = self.listing(context, aliases)?.calculate(0, None, &[])?;
        Some(format!("{}/{}", price.provider_id, price.model_id))
    }

    fn listing(&self, context: &Arc<Context>, aliases: &Aliases) -> Listing {
        let mut latest = self.latest.borrow_mut();
        if latest.as_ref().is_none_or(|(known, _)| !Arc::ptr_eq(known, context)) {
            let key = [&context.provider, &context.model, &context.service_tier].map(Clone::clone);
            let find = || {
                context.model.as_ref()?;
                self.editions
                    .newest_first()
                    .find_map(|edition| Model::find(edition, context, aliases))
                    .map(Rc::new)
            };
            *latest =
                Some((Arc::clone(context), self.models.borrow_mut().entry(key).or_insert_with(find).clone()));
        }
        latest.as_ref()?.1.clone()
    }
}

/// Prices of a small and a huge request with some of every bucket. Equal ones mean equal rates.
type Signature = [u64; 2];

struct Model {
    calculator: &'static Calculator,
    provider: Option<String>,
    name: String,
    tier: Option<String>,
    by_step: RefCell<FxHashMap<i64, Option<Rc<Schedule>>>>,
    by_signature: RefCell<FxHashMap<Signature, Option<Rc<Schedule>>>>,
}

impl Model {
    fn find(calculator: &'static Calculator, context: &Context, aliases: &Aliases) -> Option<Self> {
        let written = context.model.as_ref()?;
        let known = |provider: &str| Some(calculator.find_provider(Some(provider), None).ok()??.id());
        let alias = aliases.get(written);
        let spellings = spellings::candidates(
            context.provider.as_deref(),
            alias.unwrap_or(written),
            alias.is_some(),
            known,
        );
        let mut models = spellings.into_iter().map(|(provider, name)| Self {
            calculator,
            provider: provider.map(str::to_owned),
            name: name.to_owned(),
            tier: context.service_tier.clone(),
            by_step: RefCell::default(),
            by_signature: RefCell::default(),
        });
        models.find(|model| model.probe(0, None, &[]).is_some())
    }

    fn schedule(&self, step: i64) -> Option<Rc<Schedule>> {
        let find = || {
            let signature = self.signature(step, self.tier.as_deref())?;
            let build = || {
                let lacks_tier = self.tier.is_some() && self.signature(step, None) == Some(signature);
                let base = self.rates(step, SMALL)?;
                Some(Rc::new(Schedule { base, long_context: self.long_context(step, base)?, lacks_tier }))
            };
            self.by_signature.borrow_mut().entry(signature).or_insert_with(build).clone()
        };
        self.by_step.borrow_mut().entry(step).or_insert_with(find).clone()
    }

    fn signature(&self, step: i64, tier: Option<&str>) -> Option<Signature> {
        let price = |input: u64| {
            let mix = [
                (UsageKey::INPUT_TOKENS, input),
                (UsageKey::CACHE_READ_TOKENS, input / 3),
                (UsageKey::CACHE_WRITE_TOKENS, input / 7),
                (UsageKey::CACHE_WRITE_1H_TOKENS, input / 17),
                (UsageKey::OUTPUT_TOKENS, input / 11),
            ];
            self.probe(step, tier, &mix).map(f64::to_bits)
        };
        Some([price(SMALL)?, price(HUGE)?])
    }

    /// Finds each size at which the rates change, by bisection.
    fn long_context(&self, step: i64, base: Rates) -> Option<Vec<(u64, Rates)>> {
        let highest = self.rates(step, HUGE)?;
        let (mut tiers, mut last_alike, mut rates) = (Vec::new(), SMALL, base);
        while rates != highest {
            let mut first_unlike = HUGE;
            while first_unlike - last_alike > 1 {
                let middle = last_alike.midpoint(first_unlike);
                *(if self.rates(step, middle)? == rates { &mut last_alike } else { &mut first_unlike }) =
                    middle;
            }
            rates = self.rates(step, first_unlike)?;
            tiers.push((last_alike, rates));
            last_alike = first_unlike;
        }
        Some(tiers)
    }

    /// The rates of a request with this much input.
    fn rates(&self, step: i64, size: u64) -> Option<Rates> {
        let price = |keys: &[UsageKey]| {
            let counts: Vec<_> = keys.iter().map(|key| (key.clone(), size)).collect();
            self.probe(step, self.tier.as_deref(), &counts)
        };
        let (input, write, output) =
            (UsageKey::INPUT_TOKENS, UsageKey::CACHE_WRITE_TOKENS, UsageKey::OUTPUT_TOKENS);
        let (request, plain) = (price(&[])?, price(std::slice::from_ref(&input))?);
        // Rounding removes the noise of floating point, so that rates can be compared.
        let rate = |dollars: f64| (dollars / size as f64 * 1e14).round() / 1e8;
        Some(Rates {
            input: rate(plain - request),
            cache_read: rate(price(&[input.clone(), UsageKey::CACHE_READ_TOKENS])? - request),
            cache_write: rate(price(&[input.clone(), write.clone()])? - request),
            cache_write_1h: rate(price(&[input.clone(), write, UsageKey::CACHE_WRITE_1H_TOKENS])? - request),
            output: rate(price(&[input.clone(), output.clone()])? - plain),
            reasoning: rate(price(&[input, output, UsageKey::OUTPUT_REASONING_TOKENS])? - plain),
            request,
        })
    }

    fn probe(&self, step: i64, tier: Option<&str>, counts: &[(UsageKey, u64)]) -> Option<f64> {
        self.calculate(step, tier, counts).map(|price| price.total_price)
    }

    fn calculate(
        &self,
        step: i64,
        tier: Option<&str>,
        counts: &[(UsageKey, u64)],
    ) -> Option<PriceCalculation> {
        let usage: Usage = counts.iter().map(|(key, count)| (key.clone(), *count as f64)).collect();
        let time =
            UNIX_EPOCH.checked_add(Duration::from_millis(step.checked_mul(STEP_MILLIS)?.try_into().ok()?))?;
        let mut request = PriceRequest::new(&self.name, &usage).with_timestamp(time);
        request.provider_id = self.provider.as_deref();
        request
            .price_context
            .extend(tier.map(|tier| (if tier == "batch" { "processing" } else { "service_tier" }, tier)));
        self.calculator.calculate(&request).ok()
    }
}
