//! Who pays for a context's streams, replies and functions.

use std::sync::Arc;

use crate::{
    Result,
    remote::server::Quotas,
    tensor::{Account, Budget, Charge, Footprint},
};

/// The most that one thing may take of the reserve.
pub const SMALL: u64 = 16 << 10;
/// What a context may spend on its bookkeeping even when its memory budget is used up.
const RESERVE: u64 = 8 << 20;

#[derive(Clone)]
pub struct Allowance {
    reserve: Arc<Budget>,
    budget: Arc<Budget>,
}

#[expect(dead_code, reason = "it is only held")]
pub enum Payment {
    Reserved(Charge),
    Budgeted(Footprint),
}

impl Allowance {
    pub fn new(account: &Account, quotas: &Quotas) -> Self {
        let reserve = Budget::within(Some(quotas.reserve.clone()), RESERVE);
        Self { reserve, budget: account.budget.clone() }
    }

    /// What is large goes to the budget first, and leaves the reserve for the rest.
    pub fn charge(&self, bytes: u64, purpose: &str) -> Result<Payment> {
        let reserved = (bytes <= SMALL).then(|| self.reserve.try_charge(bytes)).flatten();
        match reserved {
            Some(charge) => Ok(Payment::Reserved(charge)),
            None => Footprint::new(&self.budget, bytes, purpose).map(Payment::Budgeted),
        }
    }
}
