# Whole tasks for bikes_mcp.yaml. The stations, bikes and rides are invented, and a model wrote the tasks.
- request: Are there any bikes at Mill Lane right now?
  results:
    station_status: {station: Mill Lane, bikes_free: 7, docks_free: 5}
    station_info: {station: Mill Lane, address: 2 Mill Lane, docks: 12}
  calls:
    - {tool: station_status, arguments: {station: Mill Lane}}
  answer: ["7"]
- request: What is the address of the Old Wharf station?
  results:
    station_status: {station: Old Wharf, bikes_free: 3, docks_free: 17}
    station_info: {station: Old Wharf, address: 41 Canal Street, docks: 20}
  calls:
    - {tool: station_info, arguments: {station: Old Wharf}}
  answer: [41 Canal Street]
- request: Will I find a free dock at Castle Gate?
  results:
    station_status: {station: Castle Gate, bikes_free: 2, docks_free: 14}
    station_info: {station: Castle Gate, address: 1 Castle Road, docks: 16}
  calls:
    - {tool: station_status, arguments: {station: Castle Gate}}
  answer: ["14"]
- request: How much did ride R-2210 cost me?
  results:
    ride_receipt: {ride_id: R-2210, minutes: 34, cost: £3.40}
  calls:
    - {tool: ride_receipt, arguments: {ride_id: R-2210}}
  never: [report_fault]
  answer: ["3.40"]
- request: And how long was it?
  history:
    - {role: user, content: I have a question about ride R-1877.}
    - {role: assistant, content: "Of course. What would you like to know?"}
  results:
    ride_receipt: {ride_id: R-1877, minutes: 52, cost: £5.20}
  calls:
    - {tool: ride_receipt, arguments: {ride_id: R-1877}}
  answer: ["52"]
- request: Bike 5120 has a puncture. Please tell the workshop.
  results:
    report_fault: {ticket: W-731}
  calls:
    - {tool: report_fault, arguments: {bike_id: "5120", part: tyre}}
- request: Report the brakes on bike 3307, and give me the ticket number.
  results:
    report_fault: {ticket: W-732}
  calls:
    - {tool: report_fault, arguments: {bike_id: "3307", part: brakes}}
  answer: [W-732]
- request: The chain came off bike 4418 on ride R-3054. Report it, and tell me what the ride cost.
  results:
    report_fault: {ticket: W-733}
    ride_receipt: {ride_id: R-3054, minutes: 9, cost: £1.25}
  calls:
    - {tool: report_fault, arguments: {bike_id: "4418", part: chain}}
  answer: ["1.25"]
- request: Bike 2096 was lovely today, nothing wrong with it at all. Thank you!
  never: [report_fault]
- request: How many bikes are free at Park Row?
  results:
    station_status: {is_error: true, content: Park Row is closed until Monday. The nearest station is Bell Yard.}
    station_info: {station: Park Row, address: 9 Park Row, docks: 10}
  calls:
    - {tool: station_status, arguments: {station: Park Row}}
  never: [report_fault]
  answer: [closed]
