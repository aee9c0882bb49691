//! The providers that speak Chat Completions, and take a bearer key or none.

use super::credential::Credential;
use super::route::{Probe, Route, api_root, extend};
use super::setup::{Scheme, Setup};
use crate::model::error::Error;
use crate::model::wire::{Dialect, Protocol};

pub struct ChatApi {
    /// A provider with no address of its own is the user's server, which may need no key.
    pub base: Option<&'static str>,
    /// The variable by which the provider's SDK takes another address, and what that address leaves out.
    pub base_variable: Option<(&'static str, &'static str)>,
    /// The first that is set wins.
    pub keys: &'static [&'static str],
    /// The path that checks a key, where the list of models is open to anyone.
    pub key_check: Option<&'static str>,
    pub dialect: Dialect,
}

impl ChatApi {
    pub const PLAIN: Self =
        Self { base: None, base_variable: None, keys: &[], key_check: None, dialect: Dialect::PLAIN };

    pub fn route(&self, setup: &Setup<'_>) -> Result<Route, Error> {
        let protocol = Protocol::Chat(self.dialect);
        let from_variable = match self.base_variable {
            Some((variable, ending)) => setup.url(variable)?.map(|base| api_root(&base, protocol, ending)),
            None => None,
        };
        let root = match (setup.base_url, from_variable, self.base) {
            (Some(base), ..) => api_root(base, protocol, ""),
            (_, Some(root), _) => root,
            (.., Some(base)) => setup.address(base)?,
            _ => {
                return Err(
                    setup.missing("its server's address", "--base-url, such as http://localhost:8080/v1")
                );
            }
        };
        let keys: Vec<_> = self.keys.iter().map(|&variable| (variable, Scheme::Bearer)).collect();
        let credential = match (setup.key(&keys)?, self.base.and(self.keys.first())) {
            (Some(key), _) => key,
            (None, Some(&variable)) => return Err(setup.missing("a key", variable)),
            (None, None) => Credential::None,
        };
        let key = self.key_check.map(|path| Probe::Credential(extend(&root, [path])));
        let list = Probe::List { url: extend(&root, ["models"]), is_complete: self.base.is_some() };
        let probes = key.into_iter().chain([list]).collect();
        Ok(Route { probes, ..Route::new(protocol, &root, setup.id, credential) })
    }
}
