//! The plans of `certs renew` and `certs approve`.

mod approve;
mod renew;

pub use approve::approve;
pub use renew::renew;
