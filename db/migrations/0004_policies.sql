-- Row-level security for each table that has a tenant's rows.
call keep_apart('cuo_chain_walks', 'chain_rls');
call keep_apart('cuo_chain_steps', 'steps_rls');
call keep_apart('cuo_chain_rollbacks', 'rollbacks_rls');
call keep_apart('items', 'items_rls');
call keep_apart('calls', 'calls_rls');
call keep_apart('notes', 'notes_rls');
call keep_apart('alerts', 'alerts_rls');
call keep_apart('audit_events', 'audit_rls');
call keep_apart('unsealed', 'unsealed_rls');
call keep_apart('audit_seals', 'seals_rls');
call keep_apart('skills', 'skills_rls', shared => true);
