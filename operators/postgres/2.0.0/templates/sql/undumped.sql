-- Prints the SQL for what pg_dump gives to a superuser alone.
SELECT format('ALTER USER MAPPING FOR %I SERVER %I OPTIONS (%I %L);', usename, srvname, option_name, option_value)
  FROM pg_user_mappings JOIN pg_user_mapping own ON own.oid = umid, pg_options_to_table(own.umoptions);

-- A subscription comes back disabled, as from pg_dump. Older versions lack some of the columns.
SELECT format('CREATE SUBSCRIPTION %I CONNECTION %L PUBLICATION %s WITH (connect = false, slot_name = %L, %s);',
    subname, subconninfo, (SELECT string_agg(quote_ident(name), ', ') FROM unnest(subpublications) name),
    coalesce(subslotname, 'none'), options),
    format('COMMENT ON SUBSCRIPTION %I IS %L;', subname, obj_description(each.oid, 'pg_subscription')),
    format('ALTER SUBSCRIPTION %I OWNER TO %s;', subname, subowner::regrole)
  FROM pg_subscription each JOIN pg_database ON pg_database.oid = subdbid AND datname = current_database(), LATERAL (
    SELECT string_agg(format('%s = %L', option, coalesce(codes::jsonb ->> value, value)), ', ') AS options
    FROM jsonb_each_text(to_jsonb(each)) JOIN (VALUES
      ('subbinary', 'binary', NULL),
      ('subdisableonerr', 'disable_on_error', NULL),
      ('suborigin', 'origin', NULL),
      ('subpasswordrequired', 'password_required', NULL),
      ('subrunasowner', 'run_as_owner', NULL),
      ('substream', 'streaming', '{"f": "off", "t": "on", "p": "parallel"}'),
      ('subsynccommit', 'synchronous_commit', NULL),
      ('subtwophasestate', 'two_phase', '{"d": "off", "p": "on", "e": "on"}')
    ) known (key, option, codes) USING (key)
  ) listed \g (fieldsep='\n')
