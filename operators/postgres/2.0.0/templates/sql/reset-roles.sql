-- The backup's roles lose the settings, and the memberships in each other, that they have gained since.
SELECT format('ALTER ROLE %I RESET ALL', rolname) FROM pg_roles WHERE rolname = ANY (:'restored') \gexec
SELECT format('REVOKE %s FROM %s GRANTED BY %s CASCADE', roleid::regrole, member::regrole, grantor::regrole)
  FROM pg_auth_members
  WHERE pg_get_userbyid(member) = ANY (:'restored') AND (roleid < 16384 OR pg_get_userbyid(roleid) = ANY (:'restored'))
  ORDER BY grantor = 10 \gexec
