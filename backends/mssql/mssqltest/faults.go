package mssqltest

import (
	"fmt"
	"maps"
	"time"
)

// Faults are the names that Plant takes.
const Faults = "blocking, backup, job, suspect, deadlock, blind"

// Plant adds one fault: session 57 blocks two others, Inventory's backup is 12 days old, the job
// Nightly cleanup failed, Wiki is suspect, a deadlock happened, or the login lacks VIEW SERVER STATE.
func (s *State) Plant(fault string) error {
	switch fault {
	case "blocking":
		waiter := func(id, by, ms int) Row {
			return with(login(id, "shop"), Row{
				"status": "suspended", "command": "SELECT", "blocked_by": by, "wait_type": "LCK_M_S", "wait_ms": ms, "elapsed_ms": ms,
				"wait_resource": "KEY: 5:72057594043170816 (8194443284a0)", "statement_text": "SELECT name FROM dbo.Pets",
			})
		}
		s.Rows["sessions"] = append(s.Rows["sessions"],
			with(login(57, "importer"), Row{"open_transactions": 1, "statement_text": "BEGIN TRAN UPDATE dbo.Pets SET name = 'Rex'"}),
			waiter(58, 57, 240000), waiter(59, 58, 95000))
		maps.Copy(s.Rows["server"][0], Row{"sessions": 6, "blocked": 2})
		s.Rows["transactions"] = append(s.Rows["transactions"], Row{
			"session_id": 57, "login_name": "importer", "status": "sleeping", "name": "user_transaction", "transaction_id": 81544,
			"began": 5 * time.Minute, "database_name": "Inventory", "log_bytes": 3 << 20,
		})
	case "backup":
		maps.Copy(s.Rows["backups"][0], Row{"last_full": 12*day + time.Hour, "last_log": 12 * day})
	case "job":
		failure := with(ran(10*time.Minute), Row{"name": "Nightly cleanup", "run_status": 0, "run_duration": 105, "message": "The job failed. The last step to run was step 1."})
		maps.Copy(s.Rows["jobs"][1], failure)
		s.Rows["job_failures"] = []Row{failure}
	case "suspect":
		s.Rows["databases"][4]["state"], s.Rows["databases"][4]["accessible"], s.Rows["backups"][3]["state"] = "SUSPECT", 0, "SUSPECT"
	case "deadlock":
		s.Deadlock(20 * time.Minute)
	case "blind":
		s.Rows["session"][0]["server_state"] = 0
	case "none", "":
	default:
		return fmt.Errorf("unknown fault %q, not one of %s", fault, Faults)
	}
	return nil
}

// Deadlock records a deadlock that long ago.
func (s *State) Deadlock(ago time.Duration) {
	s.Rows["deadlocks"] = append(s.Rows["deadlocks"], Row{"event_data": `<event name="xml_deadlock_report" package="sqlserver" timestamp="` +
		time.Now().Add(-ago).UTC().Format("2006-01-02T15:04:05.000Z") + `"><data name="xml_report"><value><deadlock>
<victim-list><victimProcess id="process2"/></victim-list><process-list>
<process id="process1" spid="61" loginname="shop" waitresource="KEY: 5:1 (a)"><inputbuf> UPDATE dbo.Pets SET age = 3 </inputbuf></process>
<process id="process2" spid="62" loginname="importer" waitresource="KEY: 5:2 (b)"><inputbuf> DELETE dbo.Orders </inputbuf></process>
</process-list><resource-list><keylock objectname="Inventory.dbo.Pets"/>
<xactlock><UnderlyingResource><keylock objectname="Inventory.dbo.Orders"/></UnderlyingResource></xactlock></resource-list>
</deadlock></value></data></event>`})
}

const showplan = `<ShowPlanXML xmlns="http://schemas.microsoft.com/sqlserver/2004/07/showplan"><BatchSequence><Batch><Statements>
<StmtSimple StatementSubTreeCost="12.5"><QueryPlan>
<Warnings NoJoinPredicate="false"><PlanAffectingConvert ConvertIssue="Seek Plan" Expression="CONVERT_IMPLICIT(int,[name],0)"/></Warnings>
<MissingIndexes><MissingIndexGroup Impact="91"><MissingIndex Schema="[dbo]" Table="[Pets]">
<ColumnGroup Usage="EQUALITY"><Column Name="[name]"/></ColumnGroup></MissingIndex></MissingIndexGroup></MissingIndexes>
<RelOp PhysicalOp="Sort" EstimateRows="40" EstimatedTotalSubtreeCost="12.5"><Sort>
<RelOp PhysicalOp="Clustered Index Scan" EstimateRows="1.2e+006" EstimatedTotalSubtreeCost="11"><IndexScan>
<Object Schema="[dbo]" Table="[Pets]" Index="[PK_Pets]"/></IndexScan></RelOp>
<RelOp PhysicalOp="Clustered Index Seek" EstimateRows="1" EstimatedTotalSubtreeCost="1"><IndexScan Lookup="1">
<Object Schema="[dbo]" Table="[Orders]" Index="[PK_Orders]"/></IndexScan></RelOp></Sort></RelOp>
</QueryPlan></StmtSimple></Statements></Batch></BatchSequence></ShowPlanXML>`

const trivialPlan = `<ShowPlanXML><BatchSequence><Batch><Statements><StmtSimple StatementType="SELECT WITHOUT QUERY"/></Statements></Batch></BatchSequence></ShowPlanXML>`
