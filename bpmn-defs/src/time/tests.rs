use std::time::Duration;

use super::TimerKind::{Cycle, Date};
use super::*;

/// A Friday, two days before Berlin's clocks go forward.
const ANCHOR: &str = "2030-03-29T12:00:00Z";

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

/// Each line is `TEXT => TIMES`: the first firings in UTC, and `end` if no more follow.
#[track_caller]
fn check(kind: TimerKind, table: &str) {
    let anchor = time(ANCHOR);
    for line in table.lines().filter(|line| !line.trim().is_empty()) {
        let (text, expected) = line.split_once(" => ").unwrap();
        let schedule =
            Schedule::parse(kind, text, Some(Weekdays::Quartz)).unwrap_or_else(|error| panic!("{error}"));
        let mut due = schedule.first(anchor);
        for expected in expected.split(' ') {
            let year = if expected.starts_with("20") { "" } else { "2030-" };
            assert_eq!(due, (expected != "end").then(|| time(&format!("{year}{expected}Z"))), "{line}");
            due = due.and_then(|due| schedule.next(anchor, due, due));
        }
    }
}

#[track_caller]
fn check_cycles(table: &str) {
    check(Cycle, table);
}

#[test]
fn dates_and_durations_fire_once() {
    for kind in [Date, TimerKind::Duration] {
        check(
            kind,
            "
            2030-05-01T09:00:00 => 05-01T09:00 end
            2030-05-01 => 05-01T00:00 end
            2030-05-01 09:00 => 05-01T09:00
            2011-03-11T12:13:14.5+0100 => 2011-03-11T11:13:14.5
            2030-05-01T09:00+01 => 05-01T08:00
            2030-05-01T09:00[Europe/Berlin] => 05-01T07:00
            2030-05-01T09:00 America/New_York => 05-01T13:00
            2030-05-01T09:00+01:00[Europe/Berlin] => 05-01T08:00
            2030-03-31T02:30[Europe/Berlin] => 03-31T01:30
            2030-10-27T02:30[Europe/Berlin] => 10-27T00:30
            PT0.5S => 03-29T12:00:00.5 end
            PT0S => 03-29T12:00
            -PT1H => 03-29T11:00
            P1M1W1DT1H => 05-07T13:00
            P2D Europe/Berlin => 03-31T11:00
            2030-05-01T09:00Z/PT1H => 05-01T10:00 end
        ",
        );
    }
    check(TimerKind::Duration, "R3/PT1H => 03-29T13:00 end");
}

table_tests! { check_cycles;
    iso_cycles_keep_their_beat: "
        R2/PT1H => 03-29T13:00 03-29T14:00 end
        R0/PT1H => end
        R/P1D Europe/Berlin => 03-30T12:00 03-31T11:00
        R3/2031-01-31T09:00Z/P1M => 2031-01-31T09:00 2031-02-28T09:00 2031-03-31T09:00 end
        R/2000-01-01T00:00:07Z/PT10S => 03-29T12:00:07 03-29T12:00:17
        R2/2030-03-29T12:00Z/PT1H => 03-29T13:00 03-29T14:00 end
        R3/2020-01-01T00:00Z/P1D => end
        R/2030-01-01T09:00[Europe/Berlin]/P1D => 03-30T08:00 03-31T07:00 04-01T07:00
        R/2030-03-30T02:30[Europe/Berlin]/P1D => 03-30T01:30 03-31T01:30 04-01T00:30
        R/2030-03-30T09:00[Europe/Berlin]/PT24H => 03-30T08:00 03-31T08:00
        R2/2030-04-01T00:00Z/2030-04-01T06:00Z => 04-01T00:00 04-01T06:00 end
        R5/PT1H/2030-03-29T14:30Z => 03-29T13:00 03-29T14:00 end
        R/2030-04-01T00:00Z/P1D/2030-04-02T00:00Z => 04-01T00:00 04-02T00:00 end
    "

    cron_follows_quartz: "
        0/5 0/1 * 1/1 * ? => 03-29T12:00:05 03-29T12:00:10
        0 0 0,12 ? * * * => 03-30T00:00 03-30T12:00
        0 0 9 ? * 1 => 03-31T09:00
        0 0 9 ? * 7 => 03-30T09:00
        0 0 9 ? * L => 03-30T09:00 04-06T09:00
        0 0 9 ? * mon-fri => 04-01T09:00
        0 0 9 ? * SAT-MON => 03-30T09:00 03-31T09:00 04-01T09:00 04-06T09:00
        0 0 9 ? * 2/2 => 04-01T09:00 04-03T09:00 04-05T09:00 04-08T09:00
        0 0 9 ? * */2 => 03-30T09:00 03-31T09:00 04-02T09:00
        0 0 9 ? * 6L => 04-26T09:00
        0 0 9 ? * 6#3 => 04-19T09:00
        0 0 9 L * ? => 03-31T09:00 04-30T09:00
        0 0 9 L-2 * ? => 04-28T09:00 05-29T09:00
        0 0 9 LW * ? => 04-30T09:00 05-31T09:00 06-28T09:00
        0 0 9 1W 6 ? => 06-03T09:00
        0 0 23-1 * * ? => 03-29T23:00 03-30T00:00 03-30T01:00 03-30T23:00
        0 0 0 1 DEC-JAN ? => 12-01T00:00 2031-01-01T00:00 2031-12-01T00:00
        0 0 0 1 1 ? 2031 => 2031-01-01T00:00 end
        0 0 0 1 * ? 2026 => end
        0 0 0 30 2 ? => end
        30 9 * * 0 => 03-31T09:30
        @daily => 03-30T00:00
    "

    cron_at_a_fixed_time_fires_once_on_days_when_clocks_change: "
        0 0 9 * * ? Europe/Berlin => 03-30T08:00 03-31T07:00
        CRON_TZ=Europe/Berlin 0 30 2 * * ? => 03-30T01:30 03-31T01:00 04-01T00:30
        0 30 2 27,28 10 ? [Europe/Berlin] => 10-27T00:30 10-28T01:30
        0 30 * 27 10 ? Europe/Berlin => 10-26T22:30 10-26T23:30 10-27T00:30 10-27T01:30 10-27T02:30
    "
}

#[test]
fn after_an_outage_only_counted_cycles_catch_up() {
    let next = |text| {
        Schedule::parse(Cycle, text, None).unwrap().next(
            time(ANCHOR),
            time("2030-03-29T13:00Z"),
            time("2030-03-29T20:10Z"),
        )
    };
    assert_eq!(next("R3/PT1H"), Some(time("2030-03-29T14:00Z")));
    assert_eq!(next("R/PT1H"), Some(time("2030-03-29T21:00Z")));
    assert_eq!(next("0 0 * * * ?"), Some(time("2030-03-29T21:00Z")));
}

#[test]
fn faults_are_named() {
    for (kind, text, expected) in [
        (Date, "tomorrow", "not an ISO 8601 date"),
        (Date, "2030-02-30", "not an ISO 8601 date"),
        (Date, "", "not an ISO 8601 date"),
        (Date, "2030-01-01T00:00[Mars/Base]", "time zone"),
        (TimerKind::Duration, "5 minutes", "not an ISO 8601 duration"),
        (TimerKind::Duration, "P5S", "not an ISO 8601 duration"),
        (TimerKind::Duration, "P9000Y", "longer than"),
        (Cycle, "PT5M", "R/PT5M"),
        (Cycle, "R/PT0S", "period"),
        (Cycle, "R/-PT1S", "period"),
        (Cycle, "Rx/PT1S", "count"),
        (Cycle, "R3", "not a repeating interval"),
        (Cycle, "0 0 25 * * ?", "not a cron expression"),
        (Cycle, "0 0 9 ? * 8", "not a cron expression"),
    ] {
        let error = Schedule::parse(kind, text, Some(Weekdays::Quartz)).expect_err(text).to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn retry_cycles_count_attempts_as_camunda_does() {
    for (text, seconds) in [
        ("R3/PT5M", &[300, 300][..]),
        ("PT1S, PT1M,P1D", &[1, 60, 86_400]),
        ("R0/PT1S", &[]),
        ("R2/10s", &[10]),
    ] {
        let cycle = RetryCycle::parse(text).unwrap();
        let delays: Vec<Duration> = (1..).map_while(|failures| cycle.delay(failures)).collect();
        assert_eq!(delays, seconds.iter().copied().map(Duration::from_secs).collect::<Vec<_>>());
        assert_eq!(cycle.attempts() as usize, seconds.len() + 1);
    }
    for wrong in ["", "3", "R3", "R3/-PT1S", "PT1S,"] {
        assert!(RetryCycle::parse(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn history_lives_for_whole_days() {
    assert_eq!(["30", " P30D ", "0"].map(history_days), [Ok(30), Ok(30), Ok(0)]);
    assert!(["-1", "P1M", "PT5H", ""].iter().all(|text| history_days(text).is_err()));
}

table_tests! { check_cycles;
    /// The times are Camunda 7.24's.
    an_expression_that_quartz_would_refuse_counts_weekdays_from_monday: "
        0 0 9 * * 1-5 => 04-01T09:00 04-02T09:00 04-03T09:00 04-04T09:00 04-05T09:00 04-08T09:00
        0 0 9 ? * 0 => 03-31T09:00
        0 0 9 * * 7 => 03-31T09:00
        0 0 9 * * L => 03-31T09:00
        0 0 9 ? * 0-1 => 03-31T09:00 04-01T09:00 04-07T09:00
        0 0 9 * * 6-1 => 03-30T09:00 03-31T09:00 04-01T09:00 04-06T09:00
        0 0 9 * * 1/2 => 03-31T09:00 04-01T09:00 04-03T09:00 04-05T09:00
        0 0 9 * * */3 => 03-30T09:00 03-31T09:00 04-03T09:00
        0 0 9 * * 5L => 04-26T09:00
        0 0 9 * * 7#2 => 04-14T09:00
        0 0 9 13 * 5 => 09-13T09:00 12-13T09:00
    "
}
