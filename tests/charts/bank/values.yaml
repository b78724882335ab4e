image: bank:1
note: hello
greeting: hi
auth:
  password: ""
  user: bank
# The passwords of further users, by name.
users: {}
