//! The scripts that burgee runs on nodes, really run, in a scratch folder that stands for a node.
//!
//! `coverage.rs` lists each script with the test that proves it. `contract.rs` holds the simulated fleet to them.
#![cfg(target_os = "linux")]

mod backup;
mod boot;
mod certs;
mod contract;
mod coverage;
mod daemons;
mod dropped_objects;
mod harness;
mod kernel;
mod membership;
mod objects;
mod observe;
mod pending;
mod remote;
mod restore;
mod safety;
mod services;
mod status;
mod steps;
mod upgrade;
