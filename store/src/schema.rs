//! The tables that are reached through Diesel's DSL.

diesel::table! {
    deployments {
        id -> BigInt,
        tenant -> Text,
        created_at -> Timestamptz,
        name -> Nullable<Text>,
        source -> Nullable<Text>,
    }
}

diesel::table! {
    resources {
        id -> BigInt,
        deployment_id -> BigInt,
        name -> Nullable<Text>,
        content -> Binary,
        sha256 -> Binary,
    }
}

diesel::table! {
    definitions {
        id -> Integer,
        tenant -> Text,
        key -> Text,
        version -> Integer,
        name -> Nullable<Text>,
        version_tag -> Nullable<Text>,
        history_ttl_days -> Nullable<BigInt>,
        deployment_id -> BigInt,
        resource_id -> BigInt,
        deployed_at -> Timestamptz,
    }
}

diesel::table! {
    start_events (definition_id, node) {
        definition_id -> Integer,
        node -> Integer,
        tenant -> Text,
        kind -> Text,
        name -> Nullable<Text>,
        due_at -> Nullable<Timestamptz>,
    }
}

diesel::table! {
    instances {
        id -> BigInt,
        started_at -> Timestamptz,
        ended_at -> Nullable<Timestamptz>,
        parent_id -> Nullable<BigInt>,
        priority -> Integer,
        state -> Text,
        tenant -> Text,
        key -> Text,
        business_key -> Nullable<Text>,
    }
}

diesel::table! {
    comments (instance_id, id) {
        instance_id -> BigInt,
        id -> BigInt,
        task_id -> Nullable<BigInt>,
        created_at -> Timestamptz,
        person -> Text,
        content -> Text,
    }
}

diesel::table! {
    tasks (instance_id, id) {
        instance_id -> BigInt,
        id -> BigInt,
        created_at -> Timestamptz,
        due_at -> Nullable<Timestamptz>,
        follow_up_at -> Nullable<Timestamptz>,
        priority -> Integer,
        tenant -> Text,
        key -> Text,
        element_id -> Text,
        name -> Nullable<Text>,
        description -> Nullable<Text>,
        assignee -> Nullable<Text>,
        candidate_users -> Array<Text>,
        candidate_groups -> Array<Text>,
        form_key -> Nullable<Text>,
        form_fields -> Nullable<Text>,
    }
}

diesel::table! {
    incidents (instance_id, id) {
        instance_id -> BigInt,
        id -> BigInt,
        created_at -> Timestamptz,
        tenant -> Text,
        key -> Text,
        element_id -> Text,
        message -> Text,
    }
}

diesel::table! {
    history (instance_id, id) {
        instance_id -> BigInt,
        id -> BigInt,
        started_at -> Timestamptz,
        ended_at -> Timestamptz,
        task_id -> Nullable<BigInt>,
        cancelled -> Bool,
        rolled_back -> Bool,
        moved -> Nullable<Binary>,
        element_id -> Text,
        node -> Nullable<Text>,
        person -> Nullable<Text>,
    }
}

diesel::joinable!(definitions -> resources (resource_id));
diesel::allow_tables_to_appear_in_same_query!(definitions, resources, start_events);
