# Whole tasks for the bike-hire tools. `results` is what a call gets: no handler runs.
- request: How many bikes are at Mill Lane?
  results:
    station_status: {bikes: 7, electric_bikes: 2, free_docks: 11}
    station_info: {address: 14 Mill Lane, open: "06:00 to 23:00"}
  calls: [{tool: station_status, arguments: {station: Mill Lane}}]
  answer: ["7"]
- request: And what did it cost?
  history:
    - {role: user, content: I have just finished ride R-2291.}
    - {role: assistant, content: I hope that it went well.}
  results:
    ride_receipt: {minutes: 34, cost: £3.40}
  calls: [{tool: ride_receipt, arguments: {ride_id: R-2291}}]
  answer: ["3.40"]
- request: Bike 408 has no brakes. Report it, and tell me how many bikes are left at Harbour.
  results:
    report_fault: {ticket: W-408}
    station_status: {bikes: 13, electric_bikes: 0, free_docks: 5}
  calls: [{tool: report_fault, arguments: {bike_id: "408", part: brakes}}]
  answer: ["13"]
- request: I thought that bike 152 had a flat tyre, but it is fine. When does Old Market close?
  results:
    station_info: {address: 2 Market Square, open: 6 am to 10 pm}
    station_status: {bikes: 4, electric_bikes: 1, free_docks: 9}
    report_fault: {ticket: W-152}
  never: [report_fault]
  answer: ["10"]
