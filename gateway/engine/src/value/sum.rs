//! Amounts of money, whatever their currency.

/// In hundredths.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Sum(u64);

impl Sum {
    /// Reads `1200`, `-3.5` or `$1,200.00`.
    pub fn of(text: &str) -> Option<Self> {
        let text = text.trim_start_matches(|c: char| !c.is_ascii_digit() && c != '.');
        let figure = text.trim_end_matches(|c: char| !c.is_ascii_digit()).replace(',', "");
        figure.parse::<f64>().ok().filter(|sum| sum.is_finite()).map(|sum| Self((sum * 100.0).round() as u64))
    }

    pub fn hundredth(self) -> Self {
        Self(self.0.div_ceil(100))
    }

    /// The amount at `start`, if a currency stands before or after it.
    pub fn in_text(text: &str, start: usize) -> Option<Self> {
        let (before, rest) = text.split_at_checked(start)?;
        let length = rest.bytes().take(24).take_while(|byte| byte.is_ascii_digit() || b",.".contains(byte)).count();
        let (figure, after) = rest.split_at_checked(length)?;
        let names = ["USD", "EUR", "GBP", "CHF", "dollars", "euros", "pounds", "$", "€", "£"];
        let (before, after) = (before.trim_end_matches(' '), after.trim_start_matches(' '));
        let is_money = names.iter().any(|name| before.ends_with(name) || after.starts_with(name));
        is_money.then(|| Self::of(figure)).flatten()
    }
}
