//! What the OpenAPI document says beyond the handlers' own annotations.

use std::collections::BTreeMap;

use axum::http::Method;
use utoipa::OpenApi;
use utoipa::openapi::path::{ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::RequestBody;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa::openapi::{ContentBuilder, ObjectBuilder, Ref, RefOr, Required, ResponseBuilder, Schema, Type};

use super::search::Bound;
use crate::http::routes::operations;
use crate::http::{PROBLEM_MEDIA_TYPE, Problem};

#[derive(OpenApi)]
#[openapi(
    info(title = "Weir", description = "A distributed BPMN 2.0 workflow engine."),
    // Types that only query parameters use are not collected from the handlers.
    components(schemas(Problem, Bound))
)]
pub struct Document;

pub fn add_what_all_routes_share(document: &mut utoipa::openapi::OpenApi) {
    let bearer = |description| {
        let scheme = HttpBuilder::new().scheme(HttpAuthScheme::Bearer).description(Some(description));
        SecurityScheme::Http(scheme.build())
    };
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", bearer("An API token or an OIDC token with the named role."));
    components.add_security_scheme(
        "clusterToken",
        bearer("The admin token, or a token of the cluster's own tenant with the named role."),
    );
    let schemas = &components.schemas;
    let content = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    let problem =
        ResponseBuilder::new().description("A problem").content(PROBLEM_MEDIA_TYPE, content).build();
    let key = ParameterBuilder::new()
        .name("Idempotency-Key")
        .parameter_in(ParameterIn::Header)
        .required(Required::False)
        .description(Some(
            "For 24 hours, a repeat of the request with this key succeeds without acting again.",
        ))
        .schema(Some(
            ObjectBuilder::new().schema_type(Type::String).min_length(Some(1)).max_length(Some(255)),
        ))
        .build();
    for (method, operation) in operations(&mut document.paths) {
        operation.responses.responses.insert("default".into(), problem.clone().into());
        if let Some(RefOr::T(body)) = &mut operation.request_body
            && takes_empty_object(body, schemas)
        {
            body.required = Some(Required::False);
        }
        if matches!(method, Method::POST | Method::PATCH) {
            operation.parameters.get_or_insert_default().push(key.clone().into());
        }
    }
}

/// An empty body counts as `{}`, so such a body may be left out.
fn takes_empty_object(body: &RequestBody, schemas: &BTreeMap<String, RefOr<Schema>>) -> bool {
    let Some(RefOr::T(content)) = body.content.get("application/json") else { return false };
    let schema = match &content.schema {
        Some(RefOr::Ref(named)) => named.ref_location.rsplit('/').next().and_then(|name| schemas.get(name)),
        inline => inline.as_ref(),
    };
    matches!(schema, Some(RefOr::T(Schema::Object(object))) if object.required.is_empty())
}
