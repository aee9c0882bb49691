//! Signs requests with AWS Signature Version 4.

use std::error::Error;
use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::header::HeaderValue;
use reqwest::{Body, Request};

use crate::http;
use crate::model::failure::Failure;

pub struct Signer {
    pub credentials: Credentials,
    pub region: String,
    pub service: &'static str,
}

impl Signer {
    /// Covers the address and the body. Other headers are left out, since gateways change them.
    pub fn sign(&self, request: &mut Request, time: SystemTime) -> Result<(), Failure> {
        self.add_headers(request, time).map_err(|error| {
            Failure::credential(format!("cannot sign with the AWS credentials: {}", http::describe(&*error)))
        })
    }

    fn add_headers(&self, request: &mut Request, time: SystemTime) -> Result<(), Box<dyn Error>> {
        let identity = self.credentials.clone().into();
        let builder = SigningParams::builder().identity(&identity).region(&self.region).name(self.service);
        let parameters = builder.time(time).settings(SigningSettings::default()).build()?.into();
        let body = SignableBody::Bytes(request.body().and_then(Body::as_bytes).unwrap_or_default());
        let signable = SignableRequest::new(
            request.method().as_str(),
            request.url().as_str(),
            std::iter::empty(),
            body,
        )?;
        let (instructions, _) = sign(signable, &parameters)?.into_parts();
        for header in instructions.into_parts().0 {
            let mut value = HeaderValue::try_from(header.value())?;
            value.set_sensitive(header.sensitive());
            request.headers_mut().insert(header.name(), value);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use reqwest::Method;

    use super::*;

    /// The inputs and signatures are those of AWS's published test suite: `get-vanilla`, `post-vanilla`,
    /// `get-vanilla-query-order-key-case` and `get-vanilla-with-session-token`.
    #[test]
    fn signatures_match_the_published_test_vectors() {
        let session = "6e86291e8372ff2a2260956d9b8aae1d763fbf315fa00fa31553b73ebf194267";
        for (method, query, token, signature) in [
            (Method::GET, "", None, "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"),
            (Method::POST, "", None, "5da7c1a2acd57cee7505fc6676e4e544621c30862966e37dddb68e92efbe5d6b"),
            (
                Method::GET,
                "?Param2=value2&Param1=value1",
                None,
                "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500",
            ),
            (
                Method::GET,
                "",
                Some(session),
                "07ec1639c89043aa0e3e2de82b96708f198cceab042d4a97044c66dd9f74e7f8",
            ),
        ] {
            let secret = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY";
            let credentials = Credentials::new("AKIDEXAMPLE", secret, token.map(str::to_owned), None, "test");
            let signer = Signer { credentials, region: "us-east-1".to_owned(), service: "service" };
            let mut request =
                Request::new(method, format!("https://example.amazonaws.com/{query}").parse().unwrap());
            signer.sign(&mut request, humantime::parse_rfc3339("2015-08-30T12:36:00Z").unwrap()).unwrap();

            let authorization = request.headers()["authorization"].to_str().unwrap();
            let scope = "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/service/aws4_request";
            assert!(
                authorization.starts_with(scope) && authorization.ends_with(signature),
                "{authorization}"
            );
            assert_eq!(request.headers().get("x-amz-security-token").map(|it| it.to_str().unwrap()), token);
        }
    }
}
