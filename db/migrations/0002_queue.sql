-- The working tables: the registry, the queue, and who is serving it.

create table chainwalk_private.skills (
    skill_ref int generated always as identity primary key,
    skill_id text collate "C" not null,
    tenant_id uuid,  -- null: the entry serves every tenant that has none of its own
    kind text not null,
    definition jsonb not null default '{}',
    required_role text,
    undoable boolean not null default false,
    timeout_s float8 not null default 30,
    max_attempts int not null default 4,
    backoff_s float8 not null default 1,
    max_concurrency int,
    rate_per_s float8,
    next_start_at timestamptz,  -- the first moment that rate_per_s has not handed out
    paused boolean not null default false,
    retired boolean not null default false,
    constraint one_entry_per_tenant unique nulls not distinct (skill_id, tenant_id)
);

insert into chainwalk_private.skills (skill_id, kind)
values ('core.echo', 'echo'), ('core.sleep', 'sleep'), ('core.approval', 'approval');

-- Skill ids that a feature built on the engine keeps for itself.
create table chainwalk_private.skill_prefixes (
    prefix text primary key,
    required_role text not null,
    needs_undo boolean not null
);

-- held:    waits for a place under the chain's max_parallel
-- queued:  a worker may claim it from due_at on
-- leased:  a worker has it until leased_until
-- waiting: a sleep or an approval, which the sweep ends at due_at
-- deferred: a ready step that its batch had no time to open, which the sweep opens
create type chainwalk_private.call_state as enum (
    'held', 'queued', 'leased', 'waiting', 'deferred'
);

-- opening:    the first call of a chain, which yields to chains that are under way
-- continuing: any later call, attempt or undo
-- suspect:    it was in flight on two workers that died; a worker takes one at a time
create type chainwalk_private.call_class as enum ('opening', 'continuing', 'suspect');

-- One row per call, undo or wait that is outstanding, deleted when it ends. A chain with no row
-- here is at rest. Each partial index serves one query, and has a predicate that no other query
-- implies, so stale statistics cannot make the planner take the wrong one.
create table chainwalk_private.calls (
    chain_id uuid not null,
    step_order int not null,
    item int not null default 0,
    tenant_id uuid not null,
    skill_ref int not null,
    state chainwalk_private.call_state not null,
    class chainwalk_private.call_class,  -- set only while queued
    due_at timestamptz,
    bytes bigint not null default 0,
    is_undo boolean not null default false,
    metered boolean not null default false,
    landed boolean not null default false,
    attempts int not null default 0,
    excused int not null default 0,  -- attempts that do not count against max_attempts
    losses int not null default 0,   -- leases lost in a row
    doubts int not null default 0,   -- unknown outcomes in a row
    lease uuid,                      -- the fencing token; a report must quote it
    leased_until timestamptz,
    reported_lease uuid,             -- a lease whose report found the chain locked
    worker_id uuid,
    approver text,                   -- the role that an approval waits for
    kept_result jsonb,               -- a SQL skill's result, committed with its effect
    primary key (chain_id, step_order, item)
) with (
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 10000,
    autovacuum_vacuum_cost_delay = 0,
    vacuum_index_cleanup = on
);

create index calls_by_lane
on chainwalk_private.calls (skill_ref, tenant_id, class, due_at) where class is not null;
create index calls_by_arrival on chainwalk_private.calls (due_at) where state = 'queued';
create index calls_in_flight on chainwalk_private.calls (skill_ref) where state = 'leased';
create index calls_waiting on chainwalk_private.calls (due_at) where state = 'waiting';
create index calls_deferred on chainwalk_private.calls (due_at) where state = 'deferred';
create index calls_for_approvers
on chainwalk_private.calls (tenant_id, approver, chain_id, step_order) where approver is not null;
create index calls_metered
on chainwalk_private.calls (chain_id, state, step_order, item) where metered;

-- What skills have noted before acting. Notes go by key, so they follow a call through retries.
create table chainwalk_private.notes (
    key uuid primary key,
    tenant_id uuid not null,
    notes jsonb not null
);

create table chainwalk_private.workers (
    worker_id uuid primary key,
    started_at timestamptz not null,
    alive_until timestamptz not null,
    skill_refs int[] not null,
    stragglers uuid[] not null  -- keys of calls that timed out and are still running there
);

create table chainwalk_private.logins (
    login name primary key,
    tenant_id uuid not null,
    roles text[] not null
);

create table chainwalk_private.alerts (
    alert_id bigint generated always as identity primary key,
    tenant_id uuid not null,
    chain_id uuid not null,
    step_order int,
    item int,
    kind text not null,
    severity int not null,
    failure_code text,
    opened_at timestamptz not null,
    logged_at timestamptz,
    closed_at timestamptz,
    constraint alert_belongs_to_chain foreign key (tenant_id, chain_id)
    references chainwalk.cuo_chain_walks (tenant_id, chain_id)
);

create index alerts_of_chain on chainwalk_private.alerts (chain_id, step_order, item);
create index alerts_open on chainwalk_private.alerts (alert_id) where closed_at is null;
create index alerts_to_log on chainwalk_private.alerts (alert_id) where logged_at is null;

-- The time, in milliseconds, up to which wake_workers has spent its notices.
create sequence chainwalk_private.notices_spent_until;

-- These hold nothing. They are there for take_turn to lock.
create table chainwalk_private.sweeping ();
create table chainwalk_private.sealing ();
