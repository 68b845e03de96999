//! Durations and instants as people and runbooks write them.

use std::borrow::Cow;
use std::time::Duration;

use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use regex::{Captures, Regex};

const DURATION_FORMS: &str =
    "write a number with a unit, such as 500ms, 30s, 5m, 2h, 1d, 1h30m or PT5M";
const INSTANT_FORMS: &str =
    "write 2027-01-31T09:30:00Z, '2027-01-31 09:30+05:30', 2027-01-31, or a time ago such as 2h";

/// Reads `30s`, `1h30m` or `PT5M`. A day is 24 hours. Months and years have no fixed length, and are
/// refused.
pub fn parse_signed_duration(text: &str) -> Result<SignedDuration, String> {
    let text = text.trim();
    // jiff would read the word as a minus sign, but each of kcg's durations looks back already.
    let length = text.strip_suffix(" ago").unwrap_or(text);
    let duration =
        span_length(length).or_else(|| sum_of_signed_components(&length.to_ascii_uppercase()));
    duration.ok_or_else(|| format!("'{text}' is not a duration; {DURATION_FORMS}"))
}

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    parse_signed_duration(text)?
        .try_into()
        .map_err(|_| format!("'{text}' is negative"))
}

pub fn parse_positive_duration(text: &str) -> Result<Duration, String> {
    let duration = parse_duration(text)?;
    if duration.is_zero() {
        return Err("it must be more than zero".into());
    }
    Ok(duration)
}

fn span_length(text: &str) -> Option<SignedDuration> {
    // jiff also reads 09:30:00 as a length, where a person may well mean a time of day.
    if text.contains(':') {
        return None;
    }
    let span: Span = text.parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

/// Java lets each component of an ISO duration have its own sign, as in `PT1H-30M`.
fn sum_of_signed_components(text: &str) -> Option<SignedDuration> {
    let (sign, unsigned) = split_sign(text);
    let body = unsigned.strip_prefix('P')?;
    if !body.contains(['+', '-']) {
        return None;
    }
    let (days, time) = body.split_once('T').unwrap_or((body, ""));
    let mut sum = SignedDuration::ZERO;
    for (prefix, components) in [("P", days), ("PT", time)] {
        for component in components.split_inclusive(char::is_alphabetic) {
            let (sign, unsigned) = split_sign(component);
            let length = span_length(&format!("{prefix}{unsigned}"))?;
            sum = sum.checked_add(length.checked_mul(sign)?)?;
        }
    }
    sum.checked_mul(sign)
}

fn split_sign(text: &str) -> (i32, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// Writes a duration as kcg's flags take it.
pub fn show_duration(duration: Duration) -> String {
    format!(
        "{:#}",
        SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX)
    )
    .replace(' ', "")
}

/// Writes a measured duration in its two largest units.
pub fn show_age(age: Duration) -> String {
    const UNITS: [(u64, &str); 4] = [(86_400, "d"), (3600, "h"), (60, "m"), (1, "s")];
    let seconds = age.as_secs();
    let Some(largest) = UNITS.iter().position(|&(length, _)| seconds >= length) else {
        return show_duration(Duration::from_millis(age.as_millis() as u64));
    };
    let (length, unit) = UNITS[largest];
    let mut text = format!("{}{unit}", seconds / length);
    if let Some(&(next_length, next_unit)) = UNITS.get(largest + 1) {
        let count = seconds % length / next_length;
        if count > 0 {
            text += &format!("{count}{next_unit}");
        }
    }
    text
}

/// Writes an instant to the second, in UTC.
pub fn show_instant(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// The result is zero if `later` is in fact earlier, as it can be by another machine's clock.
pub fn elapsed(earlier: Timestamp, later: Timestamp) -> Duration {
    later.duration_since(earlier).try_into().unwrap_or_default()
}

/// The present, and the zone in which a person might mean a time that names none.
pub struct Clock {
    pub now: Timestamp,
    pub local_zone: TimeZone,
}

impl Clock {
    pub fn ago(&self, duration: SignedDuration) -> Result<Timestamp, String> {
        self.now
            .checked_sub(duration)
            .map_err(|_| format!("{duration:#} is too long"))
    }

    /// Reads a date with an optional time and zone, `now`, or a duration that means so long ago.
    pub fn parse_instant(&self, text: &str) -> Result<Timestamp, String> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("now") {
            return Ok(self.now);
        }
        if text.parse::<f64>().is_ok() {
            let guess = match as_epoch(text) {
                Some(instant) => format!(" (as an epoch it would be {instant})"),
                None => String::new(),
            };
            return Err(format!("'{text}' is a bare number{guess}; {INSTANT_FORMS}"));
        }
        match parse_signed_duration(text) {
            Ok(duration) if duration.is_negative() => Err(format!(
                "'{text}' could be past or future; write a time ago without a sign, such as 2h"
            )),
            Ok(duration) => self.ago(duration),
            Err(_) => self.parse_date_and_time(text),
        }
    }

    fn parse_date_and_time(&self, text: &str) -> Result<Timestamp, String> {
        let unreadable =
            |_| format!("'{text}' is not a time that kcg can be sure of; {INSTANT_FORMS}");
        let joined = with_padded_fields(text)
            .replace(" UTC", "Z")
            .replace(" +", "+")
            .replace(" -", "-")
            .replace(" Z", "Z");
        let pieces = Pieces::parse(&joined).map_err(unreadable)?;
        let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        // Scripts write 9999-12-31 for "after every record", which is a day past jiff's last instant.
        if civil.year() == 9999 {
            return Ok(Timestamp::MAX);
        }
        if let Some(offset) = pieces.to_numeric_offset() {
            return offset.to_timestamp(civil).map_err(unreadable);
        }
        if let Some(zone) = pieces.to_time_zone().map_err(unreadable)? {
            return zone
                .to_ambiguous_timestamp(civil)
                .unambiguous()
                .map_err(unreadable);
        }
        let utc = TimeZone::UTC.to_timestamp(civil).map_err(unreadable)?;
        let local = self.local_zone.to_timestamp(civil).map_err(unreadable)?;
        if local == utc {
            return Ok(utc);
        }
        let local = local.display_with_offset(self.local_zone.to_offset(local));
        Err(format!(
            "'{text}' names no time zone and this machine is not on UTC; write {utc} or {local}"
        ))
    }
}

/// The instant that a number would be, if it has as many digits as today's epoch seconds or milliseconds.
fn as_epoch(digits: &str) -> Option<Timestamp> {
    let number = digits.parse().ok()?;
    match digits.len() {
        10 => Timestamp::from_second(number).ok(),
        13 => Timestamp::from_millisecond(number).ok(),
        _ => None,
    }
}

/// Java's `SimpleDateFormat` reads a field of any width, and skips spaces before it, so scripts
/// write `2027-1-2T 3:4:5.000`. jiff wants two digits.
fn with_padded_fields(text: &str) -> Cow<'_, str> {
    let field = " *0*([0-9]{1,2})";
    let pattern = format!(r"^([0-9]{{4}})-{field}-{field}T{field}:{field}:{field}\.");
    let date_and_time = Regex::new(&pattern).expect("the pattern is valid");
    date_and_time.replace(text, |found: &Captures| {
        let (_, [year, month, day, hour, minute, second]) = found.extract();
        format!("{year}-{month:0>2}-{day:0>2}T{hour:0>2}:{minute:0>2}:{second:0>2}.")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clock(hours_east: i8) -> Clock {
        let local_zone = TimeZone::fixed(jiff::tz::offset(hours_east));
        Clock {
            now: "2027-01-02T12:00:00Z".parse().unwrap(),
            local_zone,
        }
    }

    #[test]
    fn durations() {
        let cases = [
            ("500ms", 500),
            ("30s", 30_000),
            ("1h30m", 5_400_000),
            ("2 hours ago", 7_200_000),
            ("1d", 86_400_000),
            ("PT0.1S", 100),
            ("pt0,5s", 500),
            ("P1DT1M", 86_460_000),
            ("-PT1M", -60_000),
            ("PT1H-30M", 1_800_000),
            ("-P-1DT+1H", 82_800_000),
        ];
        for (text, milliseconds) in cases {
            assert_eq!(
                parse_signed_duration(text).map(|length| length.as_millis()),
                Ok(milliseconds),
                "{text}"
            );
        }
        for text in [
            "", "5", "P", "PT", "P1M", "P1Y", "1mo", "PT-", "09:30:00", "soon",
        ] {
            assert!(parse_signed_duration(text).is_err(), "{text}");
        }
        assert!(parse_duration("-5s").is_err());
        assert_eq!(show_duration(Duration::from_secs(90)), "1m30s");
    }

    #[test]
    fn ages_keep_two_units() {
        let cases = [
            (0, "0s"),
            (250, "250ms"),
            (59_900, "59s"),
            (61_000, "1m1s"),
            (3_601_000, "1h"),
            (97_200_000, "1d3h"),
        ];
        for (milliseconds, expected) in cases {
            assert_eq!(show_age(Duration::from_millis(milliseconds)), expected);
        }
    }

    #[test]
    fn instants() {
        let cases = [
            ("2027-01-01T10:00:00.000", "2027-01-01T10:00:00Z"),
            ("2027-01-01T10:00:00.5Z", "2027-01-01T10:00:00.5Z"),
            ("2027-01-01T10:00:00.123456", "2027-01-01T10:00:00.123456Z"),
            ("2027-01-01T10:00:00.000+0530", "2027-01-01T04:30:00Z"),
            ("2027-01-01 10:00:00+05:30", "2027-01-01T04:30:00Z"),
            ("2027-01-01 10:00:00 -08", "2027-01-01T18:00:00Z"),
            ("2027-01-01 10:00 UTC", "2027-01-01T10:00:00Z"),
            ("2027-01-01", "2027-01-01T00:00:00Z"),
            ("2027-1-2T3:4:5.000", "2027-01-02T03:04:05Z"),
            ("2027-001- 2T 0:04:005.000 +01", "2027-01-01T23:04:05Z"),
            ("9999-12-31T23:59:59.999", &Timestamp::MAX.to_string()),
            ("2h", "2027-01-02T10:00:00Z"),
            ("now", "2027-01-02T12:00:00Z"),
        ];
        for (text, expected) in cases {
            assert_eq!(
                clock(0)
                    .parse_instant(text)
                    .map(|instant| instant.to_string())
                    .as_deref(),
                Ok(expected),
                "{text}"
            );
        }
    }

    #[test]
    fn doubtful_instants_are_refused_with_forms_that_work() {
        let texts = [
            "1798761600",
            "20270101",
            "01/02/2027",
            "2027-02-30",
            "27-01-02T03:04:05.000",
            "2027-1-2T3:4:100.000",
            "10:00",
            "10:00:00",
            "2027-01-01T10:00:00Zjunk",
        ];
        for text in texts {
            assert!(
                clock(0)
                    .parse_instant(text)
                    .unwrap_err()
                    .contains(INSTANT_FORMS),
                "{text}"
            );
        }
        assert!(
            clock(0)
                .parse_instant("1798761600")
                .unwrap_err()
                .contains("2027-01-01T00:00:00Z")
        );
        assert!(clock(0).parse_instant("-2h").is_err());
    }

    #[test]
    fn a_zoneless_time_away_from_utc_shows_both_readings() {
        let error = clock(2).parse_instant("2027-01-01 10:00").unwrap_err();
        assert!(
            error.ends_with("write 2027-01-01T10:00:00Z or 2027-01-01T10:00:00+02:00"),
            "{error}"
        );
        assert!(clock(2).parse_instant("2027-01-01 10:00Z").is_ok());
    }
}
