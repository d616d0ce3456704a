// Package schema says what a tool is. A module declares each tool once, with [Read], [Write] or
// [Critical]; its schemas, validation, paging, size bounds and fan-out over targets follow from that.
//
// # A map
//
//   - Declaring: [NewModule] makes a [Builder], which has a [Target] for each configured host, cluster or
//     server, its tools, and a [Slice] for each profile that it offers. [Param] lists an input's tags.
//   - Reading: a tool returns a struct, a [Page] of rows or a [Stream] of lines. What it could not read goes in
//     [Skipped]. [Leads] carries the calls that tell more, which [Next] makes.
//   - Changing: a change first returns a [Plan], with each [Object], [Detail] and [Effect] that the operator
//     is shown, and only then runs. [Undo] names the call that reverses it, and [Turn] is its place among steps.
//   - Rules: [Touch] and [Permits] let the caller's rules judge what a name resolves to.
//   - Failing: [Errorf] makes an [Error] with a [Code]. [Missing] adds near names, and [Unsent] says that nothing reached the backend.
//   - The lab tools: a module answers them through [Problems], [Events], [Lookup], [Logs] and [Inventory],
//     and labhand check through [Checks]. [Survey] offers samples and facts to the monitor.
//   - Text: [Text] hides secrets in what a backend says, with the call's [Redactor]. [Cut] and [Printable] make it fit to show.
//   - Long or parallel work: [Progress], [Map], [All] and [Sooner].
//   - Other servers' tools: [Foreign] and [Adopt].
package schema
