-- Onboarding: members, and for each at most one saga, whose row follows a chain.
--
-- Locks are taken in the order member, chain, saga. Workers never touch a member, and a saga is
-- only written under its chain's lock, so a batch never waits for a caller's transaction.

create table chainwalk.hr_members (
    tenant_id uuid not null default nullif(current_setting('auth.tenant_id', true), '')::uuid,
    member_id uuid not null,
    full_name text,
    email text,
    team text,
    attributes jsonb not null default '{}',
    contract_type text,
    status text not null default 'candidate',
    onboard boolean not null default true,
    saga_id uuid,  -- outlives a pruned saga, so that nobody is onboarded twice
    activated_at timestamptz,
    created_at timestamptz not null default now(),
    updated_at timestamptz not null default now(),
    erased_at timestamptz,
    primary key (tenant_id, member_id)
);

-- No foreign key leads to the member: its check would lock that row from inside a worker's batch.
create table chainwalk.hr_onboarding_sagas (
    saga_id uuid not null,
    tenant_id uuid not null,
    member_id uuid not null,
    current_step text,
    completed_steps text[] not null default '{}',
    status text not null default 'pending',
    failed_step text,
    failure_reason text,
    compensation_log jsonb default '[]',
    trace_id char(32),
    started_at timestamptz,
    completed_at timestamptz,
    created_at timestamptz not null default now(),
    chain_id uuid,
    failure_code text,
    abandoned_at timestamptz,
    erased_at timestamptz,
    constraint one_saga_per_member unique (member_id, tenant_id),
    constraint saga_follows_chain foreign key (tenant_id, chain_id)
    references chainwalk.cuo_chain_walks (tenant_id, chain_id),
    constraint saga_step_is_known check (current_step in (
        'auth_provision', 'time_init', 'learn_assign_starter', 'kb_grant_scope',
        'chat_create_channel', 'rew_init_baseline'
    )),
    constraint saga_status_is_known check (
        status in ('pending', 'in_progress', 'completed', 'failed', 'compensating', 'compensated')
    )
) with (fillfactor = 70);

-- The policy adds the tenant to every query, and while the table is small any index that has it
-- looks as good as the right one. Of equals the planner takes the newest, so the key comes late;
-- and sagas_by_status has a predicate, true of every saga, that only list_sagas repeats.
alter table chainwalk.hr_onboarding_sagas add constraint saga_key primary key (saga_id);
create index sagas_by_status on chainwalk.hr_onboarding_sagas (status, tenant_id, saga_id)
where started_at is not null;
create index sagas_by_trace on chainwalk.hr_onboarding_sagas (trace_id);
create index sagas_by_chain on chainwalk.hr_onboarding_sagas (chain_id);
-- Sagas that went wrong, and whose member still waits to be onboarded.
create index sagas_that_failed on chainwalk.hr_onboarding_sagas (tenant_id, saga_id)
where failure_code is not null and abandoned_at is null;

-- Terminated members who still have what onboarding gave them. A row goes when the saga is
-- compensated, the member comes back, or a chro dismisses it.
create table chainwalk_private.open_terminations (
    tenant_id uuid not null,
    member_id uuid not null,
    saga_id uuid not null,
    terminated_at timestamptz not null,
    primary key (tenant_id, member_id)
);

-- The contract types, and the role that each is given in the steps' input.
create table chainwalk_private.contract_roles (
    contract_type text primary key,
    default_role text not null,
    configured_role text,
    role text generated always as (coalesce(configured_role, default_role)) stored
);

insert into chainwalk_private.contract_roles (contract_type, default_role)
values
('indefinite', 'employee'),
('fixed_term', 'employee'),
('probation', 'employee'),
('part_time', 'employee'),
('contractor', 'contractor');

create table chainwalk_private.onboarding_settings (
    only_row boolean primary key default true check (only_row),
    timeout_s numeric not null default 1800
);

insert into chainwalk_private.onboarding_settings default values;

insert into chainwalk_private.skill_prefixes (prefix, required_role, needs_undo)
values ('onboarding.', 'chro', true);

call keep_apart('hr_members', 'members_rls');
call keep_apart('hr_onboarding_sagas', 'saga_rls');
call keep_apart('open_terminations', 'terminations_rls');
