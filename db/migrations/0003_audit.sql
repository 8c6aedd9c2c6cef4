-- The audit trail. Writers append plain rows, and the sweep seals them a moment later.

create table chainwalk_private.audit_events (
    event_id bigint generated always as identity,
    occurred_at timestamptz not null,
    tenant_id uuid not null,
    subject_id uuid not null,
    member_id uuid,
    kind text not null,
    actor text not null,
    login text not null,
    trace_id text collate "C",
    body jsonb not null,
    primary key (tenant_id, event_id)
);

create index audit_by_subject on chainwalk_private.audit_events (subject_id);
create index audit_by_member
on chainwalk_private.audit_events (member_id) where member_id is not null;

-- Each writing statement lists its rows here. The list commits with them, so the sealer cannot
-- miss a row however late it commits, and needs no transaction ids, which a restore would change.
create table chainwalk_private.unsealed (
    tenant_id uuid not null,
    event_ids bigint[] not null,
    written_at timestamptz not null default statement_timestamp()
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

-- A seal covers some of a tenant's rows, and the seal before it.
create table chainwalk_private.audit_seals (
    tenant_id uuid not null,
    seal_no bigint not null,
    sealed_at timestamptz not null,
    event_ids bigint[] not null,
    digests bytea not null,  -- each row's SHA-256, end to end, in the order of event_ids
    hash bytea not null,
    primary key (tenant_id, seal_no)
);

alter table chainwalk_private.audit_seals alter column digests set storage external;
