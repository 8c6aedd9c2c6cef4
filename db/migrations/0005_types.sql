-- What the engine's functions hand to each other, always in arrays.

-- A worker's word on one attempt. `outcome` is done, refused, unavailable, unknown or unstorable;
-- the sweep adds lost, and says whether the call is to blame for its worker's death.
create type chainwalk_private.report as (
    chain_id uuid, step_order int, item int, lease uuid, outcome text, result text,
    code text, reason text, landed boolean, retry_after float8, blamed boolean
);

-- The end of a step, an element or an undo: completed, failed or skipped.
create type chainwalk_private.ending as (
    chain_id uuid, step_order int, item int, is_undo boolean, status text, result jsonb,
    code text, reason text, landed boolean, refused boolean
);

-- A step that lets its dependents go on. A skipped one has no bytes to give them.
create type chainwalk_private.passage as (chain_id uuid, dependents int [], bytes int);

-- A step whose dependencies have all ended. A plain one only has to be queued.
create type chainwalk_private.ready_step as (
    chain_id uuid, step_order int, tenant_id uuid, skill_ref int, input_bytes int,
    deps_bytes bigint, metered boolean, plain boolean
);

-- The queued calls of one skill, tenant and class, none of which is due before `head`.
create type chainwalk_private.lane as (
    skill_ref int, tenant_id uuid, class chainwalk_private.call_class,
    head timestamptz, served_at timestamptz
);

create type chainwalk_private.audit_entry as (
    tenant_id uuid, subject_id uuid, member_id uuid, kind text, trace_id text, body jsonb
);

-- Where a worker's last claim stopped. It carries this as opaque text.
create type chainwalk_private.claim_cursor as (
    lanes chainwalk_private.lane [], looked_at timestamptz, rewind_at timestamptz
);

-- What a worker can take. Of the `crowded` skills it takes only as many as `crowded_rooms` says.
create type chainwalk_private.claim_request as (
    worker_id uuid, lease_until timestamptz, skills int [], crowded int [], crowded_rooms int [],
    room int, room_bytes bigint, takes_suspect boolean, cursor chainwalk_private.claim_cursor
);
