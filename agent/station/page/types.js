// The JSON that the server sends. It mirrors the types of leo-link and leo-events.

/**
 * @typedef {{x: number, y: number, z: number, yaw: number}} Pose
 *
 * @typedef {object} Profile
 * @property {string} body
 * @property {boolean} simulated
 * @property {boolean} dry_run
 * @property {boolean} flies
 * @property {[number, number] | null} heights_m
 * @property {string[]} streams
 * @property {string[]} preset_questions
 * @property {boolean} may_define_commands
 *
 * @typedef {object} Status
 * @property {number} t
 * @property {Pose | null} pose
 * @property {boolean} pose_is_fresh
 * @property {number} speed_m_s
 * @property {number | null} battery_percent
 * @property {string} mode
 * @property {boolean} armed
 * @property {boolean} airborne
 * @property {boolean} taken_over
 * @property {boolean} recovering
 * @property {"stopping" | "confirmed" | "unconfirmed" | null} stop
 * @property {string | null} task
 * @property {{id: number, text: string, is_plan: boolean} | null} question
 * @property {string} planner
 *
 * @typedef {object} Control
 * @property {string | null} holder
 * @property {boolean} is_mine
 * @property {boolean} holder_is_present
 * @property {string | null} asked_by
 * @property {boolean} asked_by_me
 *
 * @typedef {"sent" | "acknowledged" | "confirmed" | "unconfirmed" | "not_delivered"} StopOutcome
 *
 * @typedef {object} Robot
 * @property {string} id Its name, with a number after it if another robot has the same.
 * @property {boolean} online
 * @property {boolean} has_exited
 * @property {string | null} problem
 * @property {boolean} watch_only
 * @property {Profile} profile
 * @property {Status | null} status
 * @property {Control} control
 * @property {number | null} age_s
 * @property {number | null} round_trip_ms
 * @property {StopOutcome | null} stop
 * @property {number} last_seq
 *
 * @typedef {{clock_ms: number, robots: Robot[], troubles: string[]}} Fleet
 *
 * @typedef {object} RobotEvent Which fields are present depends on the type.
 * @property {string} type
 * @property {number} t
 * @property {string} [text]
 * @property {string} [by]
 * @property {string} [name]
 * @property {string} [tool]
 * @property {unknown} [args]
 * @property {boolean} [ok]
 * @property {string} [failsafe]
 * @property {string} [outcome]
 * @property {string} [reason]
 * @property {number} [steps]
 * @property {number} [tokens]
 * @property {number} [seconds]
 * @property {number} [distance_m]
 *
 * @typedef {{seq: number, run: number, event: RobotEvent}} Entry
 *
 * @typedef {number[]} Point Metres east and north, and perhaps up.
 * @typedef {{circle: {centre: Point, radius_m: number}} | {polygon: {corners: Point[]}}} Zone
 * @typedef {{id: string, name: string, position: Point, size_m: Point, is_place: boolean}} Thing
 *
 * @typedef {object} Chart
 * @property {Point[]} trail
 * @property {Point[]} path
 * @property {Zone[]} fences
 * @property {Zone[]} keep_out
 * @property {Thing[]} objects
 * @property {Point[]} obstacle_cells
 *
 * @typedef {{label: string, confidence: number, edges: number[]}} Detection
 * @typedef {{t: number, detections: Detection[], jpeg_base64: string}} Frame
 * @typedef {{side: string, name: string, kind: string, rate_hz: number | null, age_s: number | null}} Topic
 * @typedef {{name: string, command: string, running: boolean, state: string}} Process
 * @typedef {{lines: string[], next: number}} Output
 *
 * @typedef {object} ToolRow
 * @property {string | null} id Null in a new row.
 * @property {string} name
 * @property {string} description
 * @property {boolean} enabled
 * @property {string} kind
 * @property {string} function
 * @property {string | null} definition TOML, in place of a function.
 * @property {boolean} removable
 * @property {string} note
 *
 * @typedef {{revision: string, rows: ToolRow[], functions: string[], problems: string[]}} ToolTable
 *
 * @typedef {object} Mission
 * @property {number} number
 * @property {boolean} live
 * @property {boolean} simulated
 * @property {string} duration
 * @property {{text: string, outcome: string}[]} tasks
 * @property {string[]} failsafes
 */

export {};
