//! What a finding's lines hide must not be read in its message instead.

use crate::finding::Finding;
use crate::secrecy::hide_in_message;
use crate::source::Place;

pub(super) fn hide_quoted_secrets(finding: &mut Finding) {
    let related = finding.related.iter().map(|(place, _)| place);
    let places: Vec<Place> = finding.origin.place.iter().chain(related).cloned().collect();
    let labels = finding.related.iter_mut().map(|(_, label)| label);
    for text in labels.chain([&mut finding.message]).chain(&mut finding.help).chain(&mut finding.setting) {
        places.iter().for_each(|place| hide_in_message(text, place));
    }
}
