CREATE ROLE {{app}};
CREATE ROLE portal;
CREATE ROLE {{user}} LOGIN BYPASSRLS IN ROLE pg_read_all_data;
CREATE SCHEMA {{schema}} AUTHORIZATION {{app}};
GRANT CREATE ON SCHEMA public TO {{app}};
SET LOCAL ROLE {{app}};
{{tables}}
ALTER TABLE {{ledger}} ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_region ON {{ledger}} USING (region = 'north');
GRANT USAGE ON SCHEMA {{schema}} TO portal;
GRANT SELECT ON {{ledger}} TO portal;
