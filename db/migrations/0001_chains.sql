-- The history: chains, their steps, the elements of a fan-out, and undos.
--
-- No index covers a status, and pages keep room to spare, so that a change of state is a
-- heap-only update.

create table chainwalk.cuo_chain_walks (
    chain_id uuid primary key,
    tenant_id uuid not null,
    run_id uuid not null,
    plan_jsonb jsonb not null,
    status text not null default 'planning',
    started_at timestamptz not null default now(),
    completed_at timestamptz,
    failure_reason text,
    trace_id char(32),
    created_at timestamptz not null default now(),
    failure_code text,
    undo text,
    input jsonb not null default '{}',
    on_failure text not null default 'stop',
    max_parallel int,
    metered boolean not null default false,
    outage_retry_s int,
    wake_at timestamptz,
    step_count int not null default 0,
    item_count int not null default 0,
    required_role text not null default 'cdo',
    follower_id uuid,
    revision int not null default 0,
    idempotency_key text,
    retry_of uuid,
    retried_as uuid,
    erased_at timestamptz,
    constraint chain_of_tenant unique (chain_id, tenant_id),
    constraint chain_status_is_known check (
        status = any('{planning,executing,completed,failed,partial_rolled_back}'::text[])
    )
) with (fillfactor = 70);

create unique index chains_by_idempotency_key
on chainwalk.cuo_chain_walks (idempotency_key, tenant_id) where idempotency_key is not null;
-- No id is null. `nulls first` gives the lists an order that the primary key cannot supply, so that
-- a quiet tenant's page is never found by reading past every other tenant's chains.
create index chains_to_list
on chainwalk.cuo_chain_walks (tenant_id, chain_id nulls first) where follower_id is null;
create index chains_that_failed
on chainwalk.cuo_chain_walks (tenant_id, chain_id nulls first) where failure_code is not null;
create index chains_by_trace on chainwalk.cuo_chain_walks (trace_id);
create index chains_to_wake on chainwalk.cuo_chain_walks (wake_at) where wake_at is not null;
-- The coalesce gives it a predicate of its own, so that its query cannot take the index above.
create index chains_left_failed on chainwalk.cuo_chain_walks (chain_id, tenant_id)
where coalesce(failure_code, '') <> '' and undo is null and retried_as is null
and erased_at is null;
create index chains_by_follower
on chainwalk.cuo_chain_walks (follower_id) where follower_id is not null;

create table chainwalk.cuo_chain_steps (
    step_id uuid primary key,
    tenant_id uuid not null,
    chain_id uuid not null,
    step_order int not null,
    skill_id text not null,
    status text not null default 'pending',
    started_at timestamptz,
    completed_at timestamptz,
    result_jsonb jsonb,
    failure_reason text,
    failure_code text,
    name text,
    kind text,
    skill_ref int,
    trace_id char(32),
    input jsonb,
    flow jsonb,
    context jsonb,
    timeout_s float8,
    max_attempts int,
    pivot boolean not null default false,
    moot boolean not null default false,
    metered boolean not null default false,
    depends_on int[] not null default '{}',
    dependents int[] not null default '{}',
    unmet int not null default 0,
    items_left int,
    input_bytes int not null default 0,
    deps_bytes bigint not null default 0,
    result_bytes int not null default 0,
    key uuid,
    key_used boolean not null default false,
    landed boolean not null default false,
    attempts int not null default 0,
    constraint one_step_per_place unique (chain_id, step_order),
    constraint step_belongs_to_chain foreign key (tenant_id, chain_id)
    references chainwalk.cuo_chain_walks (tenant_id, chain_id),
    constraint step_status_is_known check (
        status = any('{pending,running,completed,failed,skipped}'::text[])
    )
) with (fillfactor = 60);

-- One element of a `for_each` step. Its columns mean what a step's do. `item` counts from 1,
-- because 0 stands for the step itself wherever a call is addressed.
create table chainwalk_private.items (
    tenant_id uuid not null,
    chain_id uuid not null,
    step_order int not null,
    item int not null,
    value jsonb,
    input jsonb,  -- only where the step's input reads $.item
    status text not null default 'pending',
    started_at timestamptz,
    completed_at timestamptz,
    result_jsonb jsonb,
    result_bytes int not null default 0,
    failure_reason text,
    failure_code text,
    key uuid not null default gen_random_uuid(),
    key_used boolean not null default false,
    landed boolean not null default false,
    attempts int not null default 0,
    primary key (chain_id, step_order, item),
    constraint item_belongs_to_chain foreign key (tenant_id, chain_id)
    references chainwalk.cuo_chain_walks (tenant_id, chain_id)
) with (fillfactor = 60);

create table chainwalk.cuo_chain_rollbacks (
    tenant_id uuid not null,
    chain_id uuid not null,
    step_order int not null,
    item int not null default 0,
    status text not null,
    key uuid not null default gen_random_uuid(),
    undoes_key uuid not null,
    attempts int not null default 0,
    due_at timestamptz,
    started_at timestamptz,
    completed_at timestamptz,
    result_jsonb jsonb,
    failure_reason text,
    failure_code text,
    primary key (chain_id, step_order, item),
    constraint undo_belongs_to_chain foreign key (tenant_id, chain_id)
    references chainwalk.cuo_chain_walks (tenant_id, chain_id),
    constraint undo_status_is_known check (
        status = any(
            '{pending,compensating,compensated,no_compensation_registered,compensation_failed}'
            ::text[]
        )
    )
) with (fillfactor = 70);

create index undos_not_yet_queued
on chainwalk.cuo_chain_rollbacks (chain_id, due_at, step_order desc, item desc)
where due_at is not null;
