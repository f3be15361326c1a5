# Other keys under which your message channel sends each field, for example `message_type: [type]`.
# List the recipient's fields too, so that they are also removed from rejected messages.
envelope:
  message_type: []
  message_metadata: []
  receiver_message: []
  receiver_phone: []
  receiver_email: []
  tenant: []
  env: []
