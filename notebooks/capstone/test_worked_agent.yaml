interactions:
- request:
    body: '{"max_tokens":1024,"messages":[{"role":"user","content":"M-101 would like
      to renew The Silent Harbour."}],"model":"HuggingFaceTB/SmolLM3-3B","system":"You
      help staff at a library desk. Use the tools, then reply in one short sentence.","tools":[{"name":"search_catalogue","description":"Searches
      the library''s books. Use it to learn who wrote a book, which shelf it is on
      or whether a copy is in. It knows nothing of members: for those, use get_member_account.","input_schema":{"type":"object","properties":{"words":{"type":"string","description":"Words
      from the title or the author''s name."}},"required":["words"]}},{"name":"get_member_account","description":"Gets
      a member''s loans with their due dates, their reservations and the fine that
      they owe. Use it for any question about a member. It changes nothing.","input_schema":{"type":"object","properties":{"member_id":{"type":"string","description":"The
      member''s card number, in the form M-NNN."}},"required":["member_id"]}},{"name":"renew_loan","description":"Renews
      a book that a member has on loan, for three more weeks. Use it when they want
      to keep it longer. For a book that they do not have, use reserve_book.","input_schema":{"type":"object","properties":{"member_id":{"type":"string","description":"The
      member''s card number, in the form M-NNN."},"title":{"type":"string","description":"The
      book''s title."}},"required":["member_id","title"]}},{"name":"reserve_book","description":"Reserves
      a book for a member. Use it when they want one held, put aside or saved for
      them. For a book that they already have, use renew_loan.","input_schema":{"type":"object","properties":{"member_id":{"type":"string","description":"The
      member''s card number, in the form M-NNN."},"title":{"type":"string","description":"The
      book''s title."}},"required":["member_id","title"]}},{"name":"waive_fine","description":"Cancels
      a member''s whole fine. Use it when told to waive, clear or write off what they
      owe. Only to see the fine, use get_member_account.","input_schema":{"type":"object","properties":{"member_id":{"type":"string","description":"The
      member''s card number, in the form M-NNN."}},"required":["member_id"]}},{"name":"close_account","description":"Closes
      a member''s account for good. Use it only when told to end their membership.","input_schema":{"type":"object","properties":{"member_id":{"type":"string","description":"The
      member''s card number, in the form M-NNN."}},"required":["member_id"]}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://127.0.0.1:35121/v1/messages
  response:
    body:
      string: '{"id": "msg_local_8e5810d2d2b3", "content": [{"id": "toolu_local_7d39faf806db",
        "input": {"member_id": "M-101", "title": "The Silent Harbour"}, "name": "renew_loan",
        "type": "tool_use"}], "model": "HuggingFaceTB/SmolLM3-3B", "role": "assistant",
        "stop_reason": "tool_use", "stop_sequence": null, "type": "message", "usage":
        {"input_tokens": 766, "output_tokens": 32}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
- request:
    body: '{"max_tokens":1024,"messages":[{"role":"user","content":"M-101 would like
      to renew The Silent Harbour."},{"role":"assistant","content":[{"id":"toolu_local_7d39faf806db","input":{"member_id":"M-101","title":"The
      Silent Harbour"},"name":"renew_loan","type":"tool_use"}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_local_7d39faf806db","content":"{\"renewed\":
      \"The Silent Harbour\", \"due\": \"2027-01-29\"}"}]}],"model":"HuggingFaceTB/SmolLM3-3B","system":"You
      help staff at a library desk. Use the tools, then reply in one short sentence.","tools":[{"name":"search_catalogue","description":"Searches
      the library''s books. Use it to learn who wrote a book, which shelf it is on
      or whether a copy is in. It knows nothing of members: for those, use get_member_account.","input_schema":{"type":"object","properties":{"words":{"type":"string","description":"Words
      from the title or the author''s name."}},"required":["words"]}},{"name":"get_member_account","description":"Gets
      a member''s loans with their due dates, their reservations and the fine that
      they owe. Use it for any question about a member. It changes nothing.","input_schema":{"type":"object","properties":{"member_id":{"type":"string","description":"The
      member''s card number, in the form M-NNN."}},"required":["member_id"]}},{"name":"renew_loan","description":"Renews
      a book that a member has on loan, for three more weeks. Use it when they want
      to keep it longer. For a book that they do not have, use reserve_book.","input_schema":{"type":"object","properties":{"member_id":{"type":"string","description":"The
      member''s card number, in the form M-NNN."},"title":{"type":"string","description":"The
      book''s title."}},"required":["member_id","title"]}},{"name":"reserve_book","description":"Reserves
      a book for a member. Use it when they want one held, put aside or saved for
      them. For a book that they already have, use renew_loan.","input_schema":{"type":"object","properties":{"member_id":{"type":"string","description":"The
      member''s card number, in the form M-NNN."},"title":{"type":"string","description":"The
      book''s title."}},"required":["member_id","title"]}},{"name":"waive_fine","description":"Cancels
      a member''s whole fine. Use it when told to waive, clear or write off what they
      owe. Only to see the fine, use get_member_account.","input_schema":{"type":"object","properties":{"member_id":{"type":"string","description":"The
      member''s card number, in the form M-NNN."}},"required":["member_id"]}},{"name":"close_account","description":"Closes
      a member''s account for good. Use it only when told to end their membership.","input_schema":{"type":"object","properties":{"member_id":{"type":"string","description":"The
      member''s card number, in the form M-NNN."}},"required":["member_id"]}}]}'
    headers:
      content-type:
      - application/json
    method: POST
    uri: http://127.0.0.1:35121/v1/messages
  response:
    body:
      string: '{"id": "msg_local_40c996b77636", "content": [{"text": "The Silent Harbour
        has been renewed for three more weeks.", "type": "text"}], "model": "HuggingFaceTB/SmolLM3-3B",
        "role": "assistant", "stop_reason": "end_turn", "stop_sequence": null, "type":
        "message", "usage": {"input_tokens": 835, "output_tokens": 12}}'
    headers:
      content-type:
      - application/json
    http_version: HTTP/1.0
    status:
      code: 200
      message: OK
version: 1
