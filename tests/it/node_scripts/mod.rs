//! The scripts that burgee runs on nodes, really run, in a scratch folder that stands for a node.
//!
//! `coverage.rs` lists each script with the test that proves it. `contract.rs` holds the simulated fleet to them.
#![cfg(target_os = "linux")]

mod certs;
mod contract;
mod coverage;
mod harness;
mod membership;
mod objects;
mod observe;
mod pending;
mod remote;
mod safety;
mod services;
mod steps;
mod upgrade;
