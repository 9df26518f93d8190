# An invented bike-hire scheme: the result of an MCP server's tools/list.
tools:
  - name: station_info
    description: Get information about a station.
    inputSchema:
      type: object
      properties:
        station: {type: string, description: The station's name.}
      required: [station]
  - name: station_status
    description: Get the status of a station.
    inputSchema:
      type: object
      properties:
        station: {type: string, description: The station's name.}
      required: [station]
  - name: ride_receipt
    description: Get the length and the cost of a finished ride.
    inputSchema:
      type: object
      properties:
        ride_id: {type: string}
      required: [ride_id]
  - name: report_fault
    description: Report a faulty bike to the workshop.
    inputSchema:
      type: object
      properties:
        bike_id: {type: string, description: The number on the frame.}
        part: {type: string, description: "One of brakes, tyre, chain or other."}
      required: [bike_id, part]
