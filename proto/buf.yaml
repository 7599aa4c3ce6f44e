version: v2
lint:
  use: [STANDARD, COMMENTS]
  except:
    # Enums nest in their messages, which scopes their values: JSON reads "PENDING", not "STATE_PENDING".
    - ENUM_VALUE_PREFIX
    # A call that makes or changes a session or a trial returns that resource itself.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use: [FILE]
